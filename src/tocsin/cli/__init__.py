"""The command line: parse a request, call the library, render."""
