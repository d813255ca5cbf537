"""Paths, streams, archives, compression, text and tables. Nothing here knows about security."""
