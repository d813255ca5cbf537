"""One module for each log format. Each has `read(log)`, which hands the file's records to the `Log`."""
