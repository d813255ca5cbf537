"""From what a file holds to its signs."""
