"""From a file to its headers, signatures and code."""
