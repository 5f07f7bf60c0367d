"""Memory, and a folder for each of its jobs."""
