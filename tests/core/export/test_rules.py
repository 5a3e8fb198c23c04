import orjson
import pytest

from core.errors import InputError
from core.export.tree_rules import tree_rules, tree_rules_text
from core.predict.walk import find_leaves, tree_outputs
from tests.support.rules import records_of, rules_that_hold
from tests.support.trees import edge_rows, ladder, predict, random_model, trained


def rules_json(model, tree=0):
    return orjson.loads(orjson.dumps(tree_rules(model, tree), default=list))


@pytest.mark.parametrize("blends", [False, True])
@pytest.mark.parametrize("shape", ["tree", "regression tree", "lone voter", "lone booster"])
def test_exactly_one_rule_holds_for_any_row_and_gives_its_prediction(shape, blends):
    for seed in range(12):
        model = random_model(seed, shape, blends, n_splits=25)
        tree, columns = model.estimator.body.trees[0], edge_rows(model, seed, 80)
        document = rules_json(model)
        assert document["unknown_values"] == ("blended" if blends else "routed")
        rows = zip(records_of(model.schema, columns), find_leaves(tree, columns), *predict(model, columns), strict=True)
        for record, leaf, prediction, outputs in rows:
            holding = rules_that_hold(document["rules"], record)
            if tree.is_split[leaf]:
                assert holding == []
                continue
            [rule] = holding
            assert (rule["id"], rule["prediction"]) == (leaf, prediction)
            assert rule.get("probabilities", [prediction]) == outputs.tolist()


def test_conditions_on_one_feature_are_merged():
    for seed in range(10):
        for rule in rules_json(random_model(seed, "tree", n_splits=60))["rules"]:
            by_feature = {}
            for condition in rule["conditions"]:
                by_feature.setdefault(condition["feature"], []).append(condition["op"])
            assert all(len(ops) == 1 or ops == [">", "<="] for ops in by_feature.values())


@pytest.mark.parametrize("shape", ["boosted", "logistic", "softmax"])
def test_member_rules_give_their_terms_of_the_raw_score(shape):
    model = random_model(3, shape)
    forest, columns = model.estimator.body, edge_rows(model, 3, 30)
    for index, tree in enumerate(forest.trees):
        document = rules_json(model, index)
        role, column = document["ensemble"], index % forest.n_outputs
        assert (role["weight"], role["base"], role["combiner"]) == (forest.weights[index], forest.base[column], "sum")
        assert role["class"] == {"boosted": None, "logistic": "fig", "softmax": ["<b>", "fig", "it's"][column]}[shape]
        terms = [rules_that_hold(document["rules"], row)[0]["prediction"] for row in records_of(model.schema, columns)]
        assert terms == tree_outputs(tree, forest.n_outputs, columns)[:, column].tolist()


def test_a_tree_that_the_model_lacks_is_refused():
    with pytest.raises(InputError, match="no tree 4: this model has 4 trees"):
        tree_rules(random_model(0, "forest"), 4)


def test_text_shows_the_very_threshold_and_where_unknown_values_go():
    model, _ = trained({"x": [0.00412, 0.00413, 0.00414, 0.00415, 0.00416], "y": list("aabbb")})
    assert list(tree_rules_text(model, 0)) == [
        "Rule 1: IF x <= 0.004135 THEN y = a (100%, 2 rows)",
        "Rule 2: IF (x > 0.004135 or unknown) THEN y = b (100%, 3 rows)",
        "",
        "# Node 0 splits on x into 1, 2: 5 rows, impurity 0.48, gain 0.48",
    ]
    stats = pytest.approx({"impurity": 0.48, "gain": 0.48})
    assert rules_json(model)["splits"] == [{"id": 0, "feature": "x", "samples": 5, "children": [1, 2], "stats": stats}]


def test_dates_are_printed_as_dates():
    model, _ = trained({"day": ["2024-01-01", "2024-01-02", "2024-01-08", "2024-01-09"], "y": list("aabb")})
    assert rules_json(model)["rules"][0]["conditions"][0]["value"] == "2024-01-05"
    assert "day > 2024-01-05" in list(tree_rules_text(model, 0))[1]


def test_a_category_cannot_break_a_line_of_text():
    model, _ = trained({"c": ["one\nRule 9", "one\nRule 9", "a, b"], "y": list("aab")})
    text = "\n".join(tree_rules_text(model, 0))
    assert 'c = "one\\nRule 9"' in text
    assert 'c = "a, b"' in text


def test_a_tree_with_no_split_has_one_rule_with_no_conditions():
    model, _ = trained({"x": [5, 5, 5, 5], "y": list("aaab")})
    [rule] = rules_json(model)["rules"]
    assert rule == {"id": 0, "prediction": "a", "probabilities": [0.75, 0.25], "samples": 4, "conditions": []}
    assert list(tree_rules_text(model, 0)) == ["Rule 0: ALWAYS y = a (75%, 4 rows)"]


def test_a_tree_3000_deep_has_short_rules():
    rules = rules_json(ladder(3000))["rules"]
    assert len(rules) == 3001
    assert max(len(rule["conditions"]) for rule in rules) == 2
