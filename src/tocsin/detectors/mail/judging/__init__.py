"""From a message to its signs, and from those to a verdict."""
