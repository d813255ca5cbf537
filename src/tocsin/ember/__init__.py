"""EMBER's features of a file, and the models that judge by them. For programs, and for other formats by their bytes."""
