"""Encoders, batching, the activation cache and the training loop."""
