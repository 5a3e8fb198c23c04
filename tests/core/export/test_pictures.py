import struct
from xml.etree import ElementTree

import numpy as np
import pygraphviz
import pytest

from core.export.picture import render
from core.export.tree_dot import tree_dot
from core.predict.walk import find_leaves
from tests.support.trees import SHAPES, edge_rows, ladder, predict, random_model, trained

SVG = "{http://www.w3.org/2000/svg}"


def drawn(model, tree=0, max_depth=None):
    """The texts that each node, each edge ("0->1") and the heading ("tree") shows."""
    groups = ElementTree.fromstring(render(tree_dot(model, tree, max_depth, True), "svg")).iter(f"{SVG}g")
    return {group.find(f"{SVG}title").text: [text.text for text in group.findall(f"{SVG}text")] for group in groups}


def takes(label, x):
    if x is None:
        return label[-1] in ("unknown", "or unknown")
    bounds = [line.split() for line in label if line[0] in ">≤"]
    return bool(bounds) and all(x > float(bound) if sign == ">" else x <= float(bound) for sign, bound in bounds)


@pytest.mark.parametrize("labels", [("pear", "fig", "kiwi"), (7, 3, 5)])
def test_following_the_branches_ends_at_the_prediction(labels):
    model, _ = trained({"x": [0.00411, 0.00412, 0.00413, 0.00414, 0.00415, 0.00416], "y": np.repeat(labels, 2)})
    shown = drawn(model)
    for x in (None, 0, 0.004125, np.nextafter(0.004125, 1), 0.004145, np.nextafter(0.004145, 1)):
        node, columns = "0", np.array([[x]], float)
        while edges := [title for title in shown if title.startswith(f"{node}->")]:
            [node] = [edge.split("->")[1] for edge in edges if takes(shown[edge], x)]
        assert shown[node][0] == f"{predict(model, columns)[0][0]} (100%)"
        assert shown[node][-1] == f"2 rows · rule {find_leaves(model.estimator.body.trees[0], columns)[0]}"


def test_awkward_names_are_shown_unchanged():
    name = 'w "net" <kg> & {a|b}'
    model, _ = trained({name: ["C:\\N\\", "红, 绿"] * 2, "y": ["<b>", "it's &amp;"] * 2})
    texts = {text for group in drawn(model).values() for text in group}
    assert {name, "C:\\N\\", "红, 绿", "<b> (100%)", "it's &amp; (100%)"} <= texts


def test_control_characters_and_endless_names_do_not_break_a_picture():
    target = "长" * 20_000
    model, _ = trained({"x" * 20_000: ["a\x00b", "a\x00b", "]]>\\"], target: list("aab")}, target=target)
    assert {"a b", "]]>\\"} <= {text for group in drawn(model).values() for text in group}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_reachable_leaf_of_every_kind_of_tree_is_drawn(shape):
    model = random_model(1, shape, blends=len(shape) % 2 == 0)
    last = len(model.estimator.body.trees) - 1
    shown = drawn(model, last)
    assert set(map(str, find_leaves(model.estimator.body.trees[last], edge_rows(model, 1)))) <= shown.keys()
    assert any(text.startswith(f"Tree {last} of") for text in shown["tree"]) == (last > 0)


def test_a_deep_tree_is_whole_in_dot_and_cut_in_a_picture_that_says_so():
    model = ladder(3000)
    assert pygraphviz.AGraph(string=tree_dot(model, 0, None, False)).number_of_nodes() == 6001
    for asked, depth in (None, 12), (3, 3), (3000, 60):
        assert f"Cut at depth {depth}:" in drawn(model, max_depth=asked)["tree"][1]


def test_long_lists_of_categories_and_of_branches_are_shortened():
    table = {"c": [f"c{level}" for level in range(300)] * 4, "y": list("ab") * 600}
    assert "… and 146 more" in drawn(trained(table)[0])["0->1"]
    assert drawn(trained(table, algorithm="id3")[0])["more0"] == ["278 smaller branches"]


def test_a_png_has_a_bounded_size():
    png = render(tree_dot(ladder(100), 0, 100, True), "png")
    assert png.startswith(b"\x89PNG")
    assert 1000 < max(struct.unpack(">II", png[16:24])) <= 8000


def test_means_with_a_large_offset_can_be_told_apart():
    means = [1e12 + 0.25, 1e12 + 0.375]
    shown = drawn(trained({"x": [1, 2], "y": means})[0])
    assert [float(shown[leaf][0].replace(",", "")) for leaf in "12"] == means
