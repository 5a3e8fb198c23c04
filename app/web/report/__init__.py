"""Build a model's report: one HTML page that needs nothing else."""
