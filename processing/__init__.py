"""From an eye image to a match decision."""
