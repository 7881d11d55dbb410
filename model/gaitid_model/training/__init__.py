"""Fine-tuning of GaitASMS on normalised frames."""
