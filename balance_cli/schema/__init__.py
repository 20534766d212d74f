"""What columns mean: roles, labels, bins, times and row identity, and the record that keeps it."""
