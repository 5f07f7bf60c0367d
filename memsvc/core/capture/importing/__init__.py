"""`memsvc import`: past conversations into the journal, and then their notes."""
