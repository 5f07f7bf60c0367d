"""A workspace's files and their index, behind one object."""
