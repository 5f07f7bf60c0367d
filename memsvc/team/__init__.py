"""Many workspaces on one server."""
