"""Agreement with the lab, control charts, drift and alarms."""
