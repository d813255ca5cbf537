"""The address ranges that sites use for their own machines."""

# Python's `is_private` also counts the ranges for documentation.
PRIVATE_NETWORKS = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7")
