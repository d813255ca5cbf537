"""From events to incidents: `signs` finds the evidence, `incidents` groups it, and `scoring` adds it up."""
