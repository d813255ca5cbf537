"""From a parsed program to the columns of a model."""
