"""The back end for several servers."""
