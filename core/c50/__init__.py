"""What C5.0 adds to C4.5: global pruning, rule sets, boosting and winnowing (Kuhn and Johnson 2013, 14.6)."""
