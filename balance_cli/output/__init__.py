"""Applying a plan to a source, and publishing the result whole."""
