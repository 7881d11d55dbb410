"""Everything that can be chosen about a training run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Augmentation:
    """The share of clips that get each change."""

    mirror: float = 0.5
    pace: float = 0.15
    short: float = 0.15
    jitter: float = 0.3
    coat: float = 0.4
    bag: float = 0.15
    random_mask: float = 0.1


@dataclass(frozen=True)
class Recipe:
    steps: int = 24_000
    subjects: int = 8
    clips: int = 4
    """A batch is `subjects` × `clips` windows."""
    parts: int = 16
    """MSTA treats each position alone, so a step need carry only some of the 64 parts."""
    learning_rate: float = 3e-3
    weight_decay: float = 0.1
    warm_up_steps: int = 150
    decay_share: float = 0.8
    """The rate falls linearly to 0 over this last share of the steps."""
    margin: float = 0.2
    label_smoothing: float = 0.1
    builds: tuple[tuple[float, float], ...] = ((1.0, 0.0),)
    """Pairs of (width factor, rows by which the waist moves). A subject redrawn in another build
    counts as another person, which multiplies the people there are to tell apart."""
    augmentation: Augmentation = Augmentation()
    seed: int = 0
