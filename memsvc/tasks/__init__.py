"""Task memory, snapshots and locks."""
