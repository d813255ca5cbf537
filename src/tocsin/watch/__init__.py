"""Following this machine's counters or a growing log, and sending alerts."""
