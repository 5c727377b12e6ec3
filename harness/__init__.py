"""Harness: a benchmark for text classification with noisy labels. This module is all that a plugin imports."""
