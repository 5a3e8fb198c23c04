"""C5.0: against R's results, slow oracles of its steps, and its exports."""

import json
import math
from itertools import combinations

import numpy as np
import orjson
import pytest
from scipy.special import stirling2

from core.c50.rules import rules_from
from core.data.table import Sample
from core.errors import InputError
from core.explain.explanations import explain
from core.export.bodies import exporter_of
from core.export.json.file import from_json, to_json
from core.predict.predictor import Predictor, decide
from tests.support import quinlan
from tests.support.engines import check_onnx, check_sql, encode
from tests.support.reference import CLASSIFICATION_TABLES, reference_result, reference_table
from tests.support.rules import records_of, rules_that_hold
from tests.support.tables import coded_table, fit, random_table
from tests.support.training import random_columns
from tests.support.trees import predict, trained

FORMS = {"c50_tree": {}, "c50_rules": {"rules": True}, "c50_boost10": {"trials": 10}}
COSTS = [[0, 4, 1], [1, 0, 1], [2, 3, 0]]


def model_of(algorithm="c50", missing=0.1, **params):
    model, report = trained(
        random_columns(0, 600, 3, missing), algorithm=algorithm, params=params, ignore=["w", "fold"]
    )
    table = random_table(1, 200, 3, missing=missing)
    return model, report, records_of(table.schema, table.columns)


def rules_json(model):
    return orjson.loads(orjson.dumps(exporter_of(model).rules(model, 0), default=list))


@pytest.mark.parametrize("variant", FORMS)
def test_each_form_is_as_accurate_as_rs_and_about_as_small(variant):
    gaps, sizes = [], []
    for data in CLASSIFICATION_TABLES:
        result, table = reference_result(data, variant), reference_table(data, variant)
        sizes.append((fit("c50", table, **FORMS[variant]).estimator.body.size().leaves, result["leaves"]))
        if data != "adult":  # Its ten folds would take longer than all other tests here.
            folds, right = np.arange(table.n_rows) % 10, 0
            for fold in range(10):
                predictor = Predictor.of(fit("c50", table, folds != fold, **FORMS[variant]).estimator)
                right += (decide(predictor.outputs(table.columns)) == table.labels)[folds == fold].sum()
            gaps.append(right / table.n_rows - result["cv_accuracy"])
    ours, theirs = np.sum(sizes, axis=0)
    assert np.mean(gaps) > -0.01
    assert ours <= 1.25 * theirs


@pytest.mark.parametrize("seed", range(5))
def test_subsets_are_the_best_of_a_greedy_merge(seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(9, size=900)
    y = np.array([rng.choice(3, p=shares) for shares in rng.dirichlet([0.6] * 3, 9)[x]])
    counts = np.histogram2d(x, y, (9, 3))[0]

    def information(groups):
        return sum(counts[group].sum() * quinlan.entropy(counts[group].sum(axis=0)) for group in groups)

    def merged(groups, pair):
        return sorted([sorted(pair[0] + pair[1]), *(group for group in groups if group not in pair)])

    def gain_ratio(groups):
        gain = information([list(range(9))]) - information(groups) - math.log2(stirling2(9, len(groups)))
        return gain / 900 / quinlan.entropy([counts[group].sum() for group in groups])

    steps = [[[level] for level in range(9)]]
    while len(steps[-1]) > 2:
        steps.append(min((merged(steps[-1], pair) for pair in combinations(steps[-1], 2)), key=information))
    tree = fit("c50", coded_table(x, y, 3, {0: 9}), max_depth=1).estimator.body.trees[0]
    best = max(steps, key=gain_ratio)
    assert [tree.key[tree.key_branch == branch].tolist() for branch in range(tree.n_nodes - 1)] == best
    assert tree.stats[0, 2] == pytest.approx(gain_ratio(best))


def test_a_leafs_probability_is_its_count_plus_the_prior_over_n_plus_one():
    table = coded_table([0] * 6 + [1] * 4, [0] * 6 + [1] * 4, 2)
    outputs = Predictor.of(fit("c50", table).estimator).outputs(np.array([[0.0, 1.0]]))
    np.testing.assert_allclose(outputs, [[6.6 / 7, 0.4 / 7], [0.6 / 5, 4.4 / 5]])


def test_without_subsets_empty_leaves_are_left_out_of_the_size():
    tree = fit("c50", reference_table("soybean", "c50_tree"), subset=False).estimator.body.trees[0]
    assert tree.n_leaves == np.count_nonzero(~tree.is_split & (tree.weight > 0)) < np.count_nonzero(~tree.is_split)


def test_a_rule_has_its_laplace_confidence_and_no_idle_condition():
    table, weights = random_table(0, 700, 3), np.random.default_rng(0).integers(3, size=700).astype(float)
    tree = fit("c45", table, weights).estimator.body.trees[0]

    def confidence(tests, label):
        covered = weights * np.all([test.holds(table.columns[test.feature]) for test in tests], axis=0)
        return (covered[table.labels == label].sum() + 1) / (covered.sum() + 2)

    rules = rules_from(tree, Sample(table, weights), threads=1)
    assert len(rules) > 5
    for rule in rules:
        assert rule.confidence == pytest.approx(confidence(rule.tests, rule.label))
        shorter = combinations(rule.tests, len(rule.tests) - 1)
        assert all(confidence(tests, rule.label) < rule.confidence for tests in shorter if tests)
    assert [rule[:3] for rule in rules_from(tree, Sample(table, weights), threads=3)] == [rule[:3] for rule in rules]


def test_winnowing_drops_noise_and_keeps_signal():
    X = np.random.default_rng(0).normal(size=(1000, 8))
    result = fit("c50", coded_table(X, (X[:, 0] > 0) & (X[:, 3] > -1), 2), winnow=True)
    assert result.details["winnowed"] == ["x1", "x2", "x4", "x5", "x6", "x7"]


def test_boosting_says_when_it_stops_early():
    result = fit("c50", coded_table(range(20), [0] * 10 + [1] * 10, 2), trials=10)
    assert (result.details["trials"], result.warnings) == (
        1,
        ("Boosting kept 1 of 10 trials, since one made no mistake.",),
    )


@pytest.mark.parametrize("params", FORMS.values())
def test_costs_make_the_dear_mistake_rarer(params):
    table, costs = random_table(0, 4000, 2), np.array([[0, 8], [1, 0]])

    def cost(**more):
        estimator = fit("c50", table, np.arange(4000) < 2000, **params, **more).estimator
        return costs[decide(Predictor.of(estimator).outputs(table.columns), estimator.costs), table.labels][2000:].sum()

    assert cost(costs=costs.tolist()) < 0.8 * cost()


@pytest.mark.parametrize("costs", [[[0, 1]], [[0, 1], [1]], [[1, 1], [1, 0]], [[0, 0], [1, 0]]])
def test_costs_that_do_not_fit_are_refused(costs):
    with pytest.raises(InputError, match="costs needs"):
        fit("c50", random_table(0, 30, 2), costs=costs)


@pytest.mark.parametrize("params", [{}, {"trials": 4}, {"costs": COSTS}, {"min_samples_leaf": 500}])
def test_votes_from_the_json_give_what_the_model_predicts(params):
    model, _, records = model_of(rules=True, **params)
    document = rules_json(model)
    expected, outputs = predict(model, encode(model, records))
    assert (document["kind"], len(document["rules"])) == ("vote", model.estimator.body.size().leaves)
    for record, label, probabilities in zip(records, expected, outputs, strict=True):
        voting = rules_that_hold(document["rules"], record)
        votes = np.sum([rule["votes"] for rule in [*voting, document["default"]]], axis=0)
        np.testing.assert_allclose(votes / votes.sum(), probabilities)
        assert label == (np.argmin(document["costs"] @ votes) if "costs" in params else votes.argmax())
        if "costs" not in params:
            tally = np.bincount([rule["prediction"] for rule in voting], [rule["confidence"] for rule in voting], 3)
            assert tally[label] == pytest.approx(tally.max()) if voting else label == document["default"]["prediction"]


@pytest.mark.parametrize(
    ("algorithm", "params"),
    [
        *(
            (name, {"pruning": method})
            for name in ("cart", "id3", "c45")
            for method in ("reduced_error", "error_based")
        ),
        *(("id3", {}), ("c45", {"pruning": "entropy"}), ("cart", {"ccp_alpha": "cv"})),
        *(("c50", {}), ("c50", {"subset": False}), ("c50", {"costs": COSTS})),
    ],
)
def test_exactly_one_rule_of_a_tree_holds_and_gives_what_it_predicts(algorithm, params):
    model, report, records = model_of(algorithm, **params)
    document = rules_json(model)
    if document["unknown_values"] == "blended":
        records = [record for record in records if None not in record.values()]
    for record, label, probabilities in zip(records, *predict(model, encode(model, records)), strict=True):
        [rule] = rules_that_hold(document["rules"], record)
        assert (rule["prediction"], rule["probabilities"]) == (label, pytest.approx(probabilities.tolist()))
    assert rules_json(from_json(json.loads(to_json(model, report)))[0]) == document


@pytest.mark.parametrize("params", [{"rules": True}, {"rules": True, "costs": COSTS}, {"trials": 3}])
def test_sql_onnx_and_json_agree_with_the_model(params, databases):
    model, report, records = model_of(**params)
    check_sql(databases("sqlite"), model, records)
    if "rules" in params:  # ONNX cannot blend, as the trees do.
        check_onnx(model, records)
    assert rules_json(from_json(json.loads(to_json(model, report)))[0]) == rules_json(model)


def test_boosted_trees_have_contributions_that_add_up():
    model, _, records = model_of(trials=3)
    why = explain(model, Predictor.of(model.estimator), encode(model, records))
    np.testing.assert_allclose(why.base + why.contributions.sum(axis=1), why.score, atol=1e-9)


def test_text_and_dot_show_every_rule():
    model, *_ = model_of(rules=True)
    exporter, count = exporter_of(model), model.estimator.body.size().leaves
    assert sum(line.startswith("Rule ") for line in exporter.rules_text(model, 0)) == count
    assert exporter.dot(model, 0, None, False).count(" -> class") == count + 1
    with pytest.raises(InputError, match="one set of rules"):
        exporter.rules(model, 1)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda file: file.update(link="identity"),
        lambda file: file["body"].update(kind="forest"),
        lambda file: file["body"]["trees"].reverse(),
        lambda file: file["body"]["trees"][-1].update(stats=[[7], [0.5]]),
        lambda file: file["body"]["trees"][-1].update(value=[-1, 1, 1]),
        lambda file: file["body"]["trees"][0].update(value=[1] * len(file["body"]["trees"][0]["value"])),
    ],
)
def test_a_spoiled_rule_set_is_not_imported(spoil):
    file = json.loads(to_json(*model_of(rules=True)[:2]))
    spoil(file)
    with pytest.raises(InputError, match=r"link|body"):
        from_json(file)
