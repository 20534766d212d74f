"""Sources of cells: CSV, Parquet and tables in memory, all read piece by piece."""
