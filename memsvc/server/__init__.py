"""The HTTP server, the page and teams."""
