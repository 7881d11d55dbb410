"""Changes to a batch of windows `[B, T, 64, 44]`. Each is the same in all of a window's frames."""

import torch
from torch import Tensor
from torch.nn import functional

from gaitid_model.arrays import HEIGHT, WIDTH
from gaitid_model.training.recipe import Augmentation


def augment(x: Tensor, builds: Tensor, shares: Augmentation) -> Tensor:
    """`builds` is `[B, 2]`: each window's width factor and waist shift."""
    x = _redraw(x, builds, _chosen(x, shares.jitter))
    x = torch.where(_chosen(x, shares.coat), _coat(x), x)
    x = torch.where(_chosen(x, shares.bag), _bag(x), x)
    x = torch.where(_chosen(x, shares.mirror), x.flip(3), x)
    return torch.where(_chosen(x, shares.random_mask), random_mask(x), x)


def random_mask(x: Tensor) -> Tensor:
    """The paper's: clear a rectangle of half the height and half the width."""
    rows, columns = _coordinates(x)
    top, left = _uniform(x, 0, HEIGHT // 2), _uniform(x, 0, WIDTH // 2)
    inside = (rows >= top) & (rows < top + HEIGHT // 2)
    return x * ~(inside & (columns >= left) & (columns < left + WIDTH // 2))


def _redraw(x: Tensor, builds: Tensor, jittered: Tensor) -> Tensor:
    """Resample in a build. Jitter adds another camera's tilt, and a thicker or thinner outline."""

    def jitter(size: float) -> Tensor:
        return jittered * _uniform(x, -size, size)

    rows, columns = _coordinates(x)
    down, across = rows + 0.5 - HEIGHT / 2, columns + 0.5 - WIDTH / 2
    width, waist = builds.T[:, :, None, None, None]
    tilt = jitter(0.07)
    source_x = across / (width + jitter(0.04)) + (tilt + jitter(0.04)) * down + jitter(1.0)
    source_y = down * (1 + jitter(0.02)) - tilt * across + jitter(0.7)
    source_y = source_y - waist * torch.cos(down * torch.pi / HEIGHT)
    grid = torch.stack([source_x * 2 / WIDTH, source_y * 2 / HEIGHT], dim=-1)[:, 0]
    return (functional.grid_sample(x, grid, align_corners=False) > 0.5 + jitter(0.3)).float()


def _coat(x: Tensor) -> Tensor:
    """Widen the body from the neck to a hem, and close the gaps under the arms and between legs."""
    rows, _ = _coordinates(x)
    top, hem = _uniform(x, 7, 13), _uniform(x, 30, 48)
    thickness = torch.lerp(_uniform(x, 0.3, 2.5), _uniform(x, 0.5, 3.5), (rows - top) / (hem - top))
    closed = -_widen(-_widen(x, 3), 3)
    coat = closed
    for pixels in (1, 2, 3):
        coat = torch.where(thickness >= pixels, _widen(closed, pixels), coat)
    return torch.where((rows >= top) & (rows < hem), coat, x)


def _bag(x: Tensor) -> Tensor:
    """Add an oval beside the trunk."""
    rows, columns = _coordinates(x)
    across = (columns - WIDTH / 2 - _uniform(x, -9, 9)) / _uniform(x, 3, 6)
    down = (rows - _uniform(x, 18, 42)) / _uniform(x, 4, 9)
    return torch.where(across**2 + down**2 < 1, 1, x)


def _widen(x: Tensor, pixels: int) -> Tensor:
    return functional.max_pool2d(x, (1, 2 * pixels + 1), stride=1, padding=(0, pixels))


def _coordinates(x: Tensor) -> tuple[Tensor, Tensor]:
    return torch.arange(HEIGHT, device=x.device)[:, None], torch.arange(WIDTH, device=x.device)


def _uniform(x: Tensor, low: float, high: float) -> Tensor:
    return x.new_empty(len(x), 1, 1, 1).uniform_(low, high)


def _chosen(x: Tensor, share: float) -> Tensor:
    return _uniform(x, 0, 1) < share
