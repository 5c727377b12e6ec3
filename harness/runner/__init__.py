"""Running a system: options, profiles, tuning, the experiment and its fingerprints."""
