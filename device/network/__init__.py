"""MQTT, Home Assistant and the webhook, in a process that the door never waits for."""
