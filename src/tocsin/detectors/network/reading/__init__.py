"""From every format to one table of flows, with the names that were seen beside them."""
