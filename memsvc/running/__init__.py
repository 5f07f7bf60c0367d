"""Running commands under locks. Only the command line offers it."""
