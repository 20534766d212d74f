"""Split, resample and evaluate imbalanced tables. docs/architecture.md is the map."""

__version__ = "0.1.0"
