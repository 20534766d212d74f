"""Services of the running process: workers, memory, and remarks for the report."""
