"""A file per family of methods. Each method is a function from a `Task` to a `Plan`."""
