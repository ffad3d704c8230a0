"""Drawing futures from trained networks."""
