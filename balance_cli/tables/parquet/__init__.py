"""Parquet files and directories as a source."""
