"""Rows and samples to learn from, and splitting them."""
