"""Validation and search, which call learners and are never called by them."""
