"""Models, metrics, thresholds and cross-validation, on arrays."""
