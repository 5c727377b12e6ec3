"""Finding systems, the protocol and tuning."""
