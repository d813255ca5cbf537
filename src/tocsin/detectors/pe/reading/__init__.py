"""From each form of a sample to its bytes, picture and code."""
