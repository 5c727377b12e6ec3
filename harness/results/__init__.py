"""The submission format: write, check, import."""
