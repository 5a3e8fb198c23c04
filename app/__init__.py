"""The service: HTTP routes, jobs and storage around the engine."""
