"""The built-in task definitions."""
