"""The headers, tables and signatures of a Windows program."""
