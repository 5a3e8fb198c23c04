"""CART on binned columns: every cut between two bins, for eight features at once."""
