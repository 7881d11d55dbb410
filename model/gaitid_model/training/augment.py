"""Changes to a batch of clips `[B, T, 64, 44]`. All but holes and erasing hit each frame alike."""

import math
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from gaitid_model.arrays import HEIGHT, WIDTH
from gaitid_model.training.recipe import Augmentation


def unpack(bits: Tensor) -> Tensor:
    """`[B, T, 352]` to `[B, T, 64, 44]` of 0.0 and 1.0."""
    shifts = torch.arange(7, -1, -1, dtype=torch.uint8, device=bits.device)
    return ((bits[..., None] >> shifts) & 1).reshape(*bits.shape[:2], HEIGHT, WIDTH).float()


def mean_frames(bits: Tensor) -> Tensor:
    """`[B, T, 352]` to each clip's GEI, as a clip of one grey frame."""
    counts = [((bits >> shift) & 1).sum(dim=1, dtype=torch.int16) for shift in range(7, -1, -1)]
    return torch.stack(counts, dim=2).view(-1, 1, HEIGHT, WIDTH) / bits.shape[1]


def augment(x: Tensor, shares: Augmentation, *, grey: bool = False) -> Tensor:
    for share, change in (
        (shares.jitter, warp if grey else jitter),
        (0 if grey else shares.camera, camera),
        (shares.coat, coat),
        (shares.bag, bag),
        (shares.mirror, mirror),
        (shares.random_mask, random_mask),
    ):
        if share:
            x = torch.where(_uniform(x, 0, 1) < share, change(x), x)
    if shares.random_erasing:
        frames = x.flatten(0, 1)[:, None]
        chosen = _uniform(frames, 0, 1) < shares.random_erasing
        x = torch.where(chosen, erase(frames), frames).view_as(x)
    return x


def mirror(x: Tensor) -> Tensor:
    return x.flip(3)


def random_mask(x: Tensor) -> Tensor:
    """The paper's: clear a rectangle of half the height and half the width."""
    return _clear(x, HEIGHT // 2, WIDTH // 2)


def erase(x: Tensor) -> Tensor:
    """Clear a rectangle of 2% to 40% of the picture, up to three times as long as it is broad."""
    area = _uniform(x, 0.02, 0.4) * HEIGHT * WIDTH
    aspect = _uniform(x, -math.log(3), math.log(3)).exp()
    return _clear(x, (area * aspect).sqrt().round(), (area / aspect).sqrt().round())


def jitter(x: Tensor) -> Tensor:
    """Another camera's tilt and scale, and another segmenter's thicker or thinner outline."""
    return (warp(x) > 0.5 + _uniform(x, -0.3, 0.3)).float()


def camera(x: Tensor) -> Tensor:
    """More than jitter: another lens and height, and a segmenter that blurs and leaves holes."""
    within = partial(_within, x)
    rows, columns = _coordinates(x)
    down, across = (2 * rows + 1) / HEIGHT - 1, (2 * columns + 1) / WIDTH - 1
    source_x = across * (1 + within(0.15) + within(0.08) * down) + within(0.06) * down
    source_y = down + within(0.06) * (1 - down**2)
    source_y = source_y + within(0.02) * (1 - down) + within(0.02) * (1 + down)
    grid = torch.stack(torch.broadcast_tensors(source_x, source_y), dim=-1)[:, 0]
    seen = functional.grid_sample(x, grid, align_corners=False)
    seen = torch.lerp(seen, functional.avg_pool2d(seen, 3, 1, 1), 0.6) > 0.5 + within(0.3)
    # Holes lie partly where they did in the other frames.
    lasting, passing = (torch.randn(len(x), n, 16, 6, device=x.device) for n in (1, x.shape[1]))
    doubt = functional.interpolate(0.7 * (lasting + passing), (HEIGHT, WIDTH), mode="bicubic")
    return (seen & ((doubt < _uniform(x, 1.1, 2.2)) | (within(1) < 0))).float()


def warp(x: Tensor) -> Tensor:
    within = partial(_within, x)
    rows, columns = _coordinates(x)
    down, across = rows + 0.5 - HEIGHT / 2, columns + 0.5 - WIDTH / 2
    tilt = within(0.07)
    source_x = across * (1 + within(0.04)) + (tilt + within(0.04)) * down + within(1.0)
    source_y = down * (1 + within(0.02)) - tilt * across + within(0.7)
    grid = torch.stack([source_x * 2 / WIDTH, source_y * 2 / HEIGHT], dim=-1)[:, 0]
    return functional.grid_sample(x, grid, align_corners=False)


def coat(x: Tensor) -> Tensor:
    """Widen the body from the neck to a hem, and close the gaps under the arms and between legs."""
    rows, _ = _coordinates(x)
    top, hem = _uniform(x, 7, 13), _uniform(x, 30, 48)
    thickness = torch.lerp(_uniform(x, 0.3, 2.5), _uniform(x, 0.5, 3.5), (rows - top) / (hem - top))
    dressed = widened = -_widen(-_widen(x, 3), 3)
    for pixels in (1, 2, 3):
        widened = _widen(widened, 1)
        dressed = torch.where(thickness >= pixels, widened, dressed)
    return torch.where((rows >= top) & (rows < hem), dressed, x)


def bag(x: Tensor) -> Tensor:
    """Add an oval beside the trunk."""
    rows, columns = _coordinates(x)
    across = (columns - WIDTH / 2 - _uniform(x, -9, 9)) / _uniform(x, 3, 6)
    down = (rows - _uniform(x, 18, 42)) / _uniform(x, 4, 9)
    return torch.where(across**2 + down**2 < 1, 1, x)


def _clear(x: Tensor, height: Tensor | int, width: Tensor | int) -> Tensor:
    rows, columns = _coordinates(x)
    top = (_uniform(x, 0, 1) * (HEIGHT + 1 - height)).floor()
    left = (_uniform(x, 0, 1) * (WIDTH + 1 - width)).floor()
    inside = (rows >= top) & (rows < top + height) & (columns >= left) & (columns < left + width)
    return x * ~inside


def _widen(x: Tensor, pixels: int) -> Tensor:
    return functional.max_pool2d(x, (1, 2 * pixels + 1), stride=1, padding=(0, pixels))


def _coordinates(x: Tensor) -> tuple[Tensor, Tensor]:
    return torch.arange(HEIGHT, device=x.device)[:, None], torch.arange(WIDTH, device=x.device)


def _within(x: Tensor, size: float) -> Tensor:
    return _uniform(x, -size, size)


def _uniform(x: Tensor, low: float, high: float) -> Tensor:
    return low + (high - low) * torch.rand(len(x), 1, 1, 1, device=x.device)
