"""The splits that a tree would weigh at one node."""
