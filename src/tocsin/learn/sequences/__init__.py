"""Patterns in, and models of, sequences and series."""
