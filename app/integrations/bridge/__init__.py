"""Serves the service's results to PLCs and SCADA systems, by OPC UA, Modbus TCP and MQTT."""
