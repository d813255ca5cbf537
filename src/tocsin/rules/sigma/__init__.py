"""The engine: `parsing` turns YAML into the forms of `compiled`, which `matching` and `correlating` run."""
