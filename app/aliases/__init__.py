"""Stable names for models, each with its history."""
