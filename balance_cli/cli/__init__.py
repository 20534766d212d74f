"""The command line: options, help and exit codes. It imports numeric libraries only to run."""
