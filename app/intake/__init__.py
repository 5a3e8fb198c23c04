"""From a request, in any of its forms, to its fields and its table."""
