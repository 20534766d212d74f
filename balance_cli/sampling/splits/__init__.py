"""Assign each row to a part: at random within classes, by whole units, or by time."""
