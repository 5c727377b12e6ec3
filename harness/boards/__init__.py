"""Ranking entries, comparing them, and keeping the leaderboard in step with the submissions."""
