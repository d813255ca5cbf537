"""Links as rows of numbers, for the general methods."""
