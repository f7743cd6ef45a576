"""The HTTP server below the routes: connections, limits, the gateway and the log."""
