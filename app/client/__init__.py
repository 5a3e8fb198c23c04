"""The command line's clients of a running service."""
