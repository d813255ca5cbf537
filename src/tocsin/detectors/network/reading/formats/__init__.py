"""One module for each format. Its `read(part, options)` yields tables from `tables.py`."""
