"""Tables stored once and trained on many times."""
