"""Finding the closest of many samples."""
