"""From every form of mail to a `Message`."""
