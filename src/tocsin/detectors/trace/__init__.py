"""Sandbox reports and other traces of API calls."""
