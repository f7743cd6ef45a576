"""The arithmetic of quality control. Nothing here touches a database, a file or a request."""
