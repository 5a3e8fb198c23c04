"""Multivariate adaptive regression splines (Friedman 1991): the forward pass, the backward pass and the final fit."""
