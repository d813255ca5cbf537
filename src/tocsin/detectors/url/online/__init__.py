"""What `--online` does: the only code that visits a link."""
