"""treeserve beside its fastest peers: `python -m benchmarks --help`."""
