"""Conversations into the journal, and their facts into notes."""
