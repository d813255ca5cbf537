"""From flows and names to signs, from signs to incidents, and from incidents to findings."""
