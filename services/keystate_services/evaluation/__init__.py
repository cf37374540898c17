"""Studies of whether the scores are right, and their reports."""
