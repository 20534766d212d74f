"""CSV as a source: its dialect, its header, and where each record and cell lies."""
