"""From the bytes of a file to a table, and from results back to a file."""
