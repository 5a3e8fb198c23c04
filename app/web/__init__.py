"""What a browser shows: the page at `/`, and each model's report."""
