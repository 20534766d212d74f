"""`balance evaluate`: side by side, under `--compare`, or on the user's own predictions."""
