"""The audit: its data, the suspicion of each label, verdicts, annotators, and the sheets and page that it writes."""
