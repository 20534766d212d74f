"""Exact nearest neighbours on mixed tables. Methods use `space` and `search` only."""
