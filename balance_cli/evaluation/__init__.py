"""One way to a score: any model's answers become `Predictions`, and those are scored."""
