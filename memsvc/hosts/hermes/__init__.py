"""The memory provider for Hermes Agent. It runs in Hermes's interpreter, where memsvc cannot be imported."""
