"""Scores from what a model answered and what was true."""
