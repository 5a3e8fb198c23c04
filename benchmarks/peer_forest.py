"""Train the forest that the peers serve, and save it for each. This runs in their environment, not in ours."""

import sys
from pathlib import Path

import joblib
import numpy as np
from skl2onnx import to_onnx
from sklearn.ensemble import RandomForestClassifier

folder, n_trees = Path(sys.argv[1]), int(sys.argv[2])
table = np.load(folder / "table.npz")
forest = RandomForestClassifier(n_trees, random_state=0).fit(table["X"], table["y"].astype(int))
joblib.dump(forest, folder / "forest.joblib")
graph = to_onnx(forest, table["X"][:1].astype(np.float32), options={"zipmap": False})
(folder / "forest.onnx").write_bytes(graph.SerializeToString())
