"""Saved models: safetensors and JSON, with a model card."""
