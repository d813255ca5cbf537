"""`tocsin serve`: the HTTP API, the review page, and learning from verdicts."""
