"""The default back end."""
