"""Parsing and unwrapping links, what is known of a name, and the link model. For every kind that meets links."""
