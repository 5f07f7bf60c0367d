"""Query analysis and ranking."""
