"""Editing the hosts' settings."""
