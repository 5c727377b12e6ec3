"""The built-in systems: one file, or one folder, each."""
