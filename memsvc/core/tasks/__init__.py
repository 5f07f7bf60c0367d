"""Plans, snapshots and locks."""
