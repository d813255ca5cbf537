"""From columns to a verdict and its evidence."""
