"""Predictions and scores from ready models."""
