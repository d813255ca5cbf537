"""One module for each format. Its `read(part, options)` gives a list of `Series`."""
