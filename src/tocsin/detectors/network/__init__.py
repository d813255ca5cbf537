"""Captures and flow logs: which host to look at, and why."""
