"""A model as JSON, and back again: the one format that is safe to accept from anyone."""
