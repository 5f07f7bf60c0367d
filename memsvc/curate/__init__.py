"""Looking after memory: promoting, forgetting, archiving and checking."""
