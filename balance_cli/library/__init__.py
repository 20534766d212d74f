"""The operations for Python callers, on tables in memory. docs/python.md is the manual."""
