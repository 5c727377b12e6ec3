"""Agreement, annotator trust and vote aggregation."""
