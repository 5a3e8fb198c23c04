"""Gradient boosting: losses, histograms of gradients, and leaf-wise growth."""
