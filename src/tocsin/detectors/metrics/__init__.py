"""Performance counters: learn a series's habits, and say when it leaves them."""
