"""From uploaded bytes to normalised frames. `sequence` leads through the steps."""
