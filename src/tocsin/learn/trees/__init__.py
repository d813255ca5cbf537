"""Running, checking and explaining LightGBM's models."""
