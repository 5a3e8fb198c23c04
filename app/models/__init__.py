"""Models: their records, their files and their routes."""
