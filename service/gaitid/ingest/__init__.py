"""From uploaded bytes to normalised frames: `files`, then `pictures`, then `sequence`."""
