"""From a conversation to the journal, and from there to notes."""
