"""Sends each row of an instrument's export folder to the service, exactly once."""
