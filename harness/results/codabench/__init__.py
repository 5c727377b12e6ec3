"""A competition bundle for Codabench, and the scoring program in it."""
