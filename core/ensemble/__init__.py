"""What bagging and AdaBoost build on: samples drawn for each tree, and running totals of the answers."""
