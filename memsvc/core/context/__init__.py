"""The texts for a prompt: the bootstrap, a turn's memory and the compaction summary."""
