"""The durable queue, and the cluster that runs its jobs."""
