"""From normalised frames to an embedding."""
