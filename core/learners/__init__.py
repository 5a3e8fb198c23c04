"""One module an algorithm: its parameters and its fit."""
