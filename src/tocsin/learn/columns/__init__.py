"""From tables and samples to a matrix: encoding, scaling and selecting columns."""
