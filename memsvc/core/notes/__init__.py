"""Saving, correcting, forgetting and promoting notes."""
