"""Reading conversations, from any host, into turns."""
