"""Text for a prompt, within a budget."""
