import joblib
import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from core.model.artifact import load_model, save_model
from core.model.model import Model
from core.model.packing import pack_trees, unpack_trees
from tests.support.tables import fit, random_table
from tests.support.trees import SHAPES, ladder, random_model


def assert_same_bits(trees, restored):
    assert len(restored) == len(trees)
    for tree, other in zip(trees, restored, strict=True):
        for name, array, copy in zip(tree._fields, tree, other, strict=True):
            assert (copy.dtype, copy.shape, copy.tobytes()) == (array.dtype, array.shape, array.tobytes()), name
            assert copy.flags.c_contiguous, name
            assert copy.flags.writeable, name


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("n_splits", "blends"), [(0, False), (12, False), (200, True)])
def test_every_kind_of_tree_comes_back_bit_for_bit(shape, n_splits, blends):
    trees = random_model(1, shape, blends, n_splits).estimator.body.trees
    assert_same_bits(trees, unpack_trees(pack_trees(trees)))


def test_numbers_that_only_look_like_bytes_come_back_bit_for_bit():
    tree = ladder(300).estimator.body.trees[0]
    tree.weight[2:20:2] = -0.0, 255, 256, 254.5, -1, np.inf, np.nan, 1e300, 5e-324
    assert_same_bits([tree], unpack_trees(pack_trees([tree])))


def test_a_forest_of_many_batches_comes_back_from_its_artifact(tmp_path):
    table = random_table(0, 30_000, 0)
    estimator = fit("random_forest", table, n_estimators=3).estimator
    save_model(Model(table.schema, estimator, "random_forest", {}), tmp_path / "model")
    assert_same_bits(estimator.body.trees, load_model(tmp_path / "model").estimator.body.trees)


@pytest.mark.parametrize("n_classes", [0, 2, 20])
def test_an_artifact_is_under_a_third_of_scikit_learns(tmp_path, n_classes):
    table = random_table(0, 3000, n_classes)
    theirs = (RandomForestClassifier if n_classes else RandomForestRegressor)(10, random_state=0)
    joblib.dump(theirs.fit(table.columns.T, table.target), tmp_path / "theirs")
    save_model(Model(table.schema, fit("random_forest", table, n_estimators=10).estimator, "", {}), tmp_path / "ours")
    assert (tmp_path / "ours").stat().st_size < (tmp_path / "theirs").stat().st_size / 3
