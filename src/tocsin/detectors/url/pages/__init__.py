"""Judging a saved page by its markup."""
