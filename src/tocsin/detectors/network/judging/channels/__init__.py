"""A channel is what one host does with one service of a server, or of several that it rotates through."""
