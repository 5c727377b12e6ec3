"""The audit: reading a set whole, a text model for it, and where the results go."""
