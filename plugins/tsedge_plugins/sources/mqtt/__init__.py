"""MQTT: samples come in as messages, and results may go back out."""
