"""The web console: static pages that call the HTTP API."""
