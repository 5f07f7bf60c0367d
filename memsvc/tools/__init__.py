"""Memory as tools that a model calls, over MCP or by function calling."""
