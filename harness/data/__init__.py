"""Items and votes, task definitions, sources, readers and noise."""
