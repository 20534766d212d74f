"""Results as a terminal report, JSON, Markdown, HTML or pictures."""
