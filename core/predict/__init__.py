"""Scoring coded rows with a trained model."""
