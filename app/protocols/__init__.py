"""The wire formats of other model servers, so that their clients work unchanged."""
