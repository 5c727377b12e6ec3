"""All that a system's author meets: the base classes, the lab, parameters, the registry and the conformance suite."""
