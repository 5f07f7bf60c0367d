"""The files of a workspace, and the entries in them."""
