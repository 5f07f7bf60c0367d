"""The one queue for everything that a language model is asked."""
