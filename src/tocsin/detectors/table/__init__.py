"""The user's own feature tables, judged by the user's own model."""
