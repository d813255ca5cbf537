"""Links and saved pages."""
