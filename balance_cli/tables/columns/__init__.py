"""What cells mean: values, roles, classes, features, times and row identity."""
