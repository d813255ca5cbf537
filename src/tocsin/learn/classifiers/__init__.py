"""Classifiers: trained on labelled rows, they give each class a probability."""
