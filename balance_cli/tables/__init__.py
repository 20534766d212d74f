"""Files in and out: CSV, Parquet, what their columns mean, and their records."""
