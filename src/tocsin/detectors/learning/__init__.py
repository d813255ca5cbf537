"""What the kinds share in training and in learning from verdicts."""
