"""From a parsed program, or from bytes alone, to the columns of a model."""
