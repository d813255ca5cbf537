"""From each format to what it holds. Nothing is run, rendered or fetched."""
