"""Learns the cascade model from the cascades that the service has watched."""
