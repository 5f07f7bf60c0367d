"""Adding memsvc to the settings of an agent host, and taking it out again."""
