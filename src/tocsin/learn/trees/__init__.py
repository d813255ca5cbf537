"""Checking and explaining LightGBM's models."""
