"""Known behaviours, matched against plain records such as commands."""
