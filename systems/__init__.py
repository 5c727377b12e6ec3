"""The built-in systems: one file, or one folder, each."""

BASELINE = "soft-labels"
"""The plain baseline, and the control of every system that names no other."""
PRIOR = "prior"
"""The score of knowing nothing, which a run shows beside its own."""
TRUSTED_CONTROL = "trusted-only"
"""A second control for every system that uses the trusted set."""
