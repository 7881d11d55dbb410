"""BCGR, the block collaborative gait representation of a gait energy image (GEI).

Each pixel stands for its 3×3 patch `y`. The patches of the square ring around it are the columns of
`A`. Ridge regression gives the coefficients `c` that make `‖y − Ac‖² + λ‖c‖²` least.

A ring has up to 24 neighbours but a patch only 9 pixels, so this solves `(AAᵀ + λI) z = y`. Then
`c = Aᵀz`, and the residual `y − Ac` is `λz`. All pixels are solved at once, as whole pictures.
"""

from itertools import product

import torch
from torch import Tensor
from torch.nn import functional

RADII = (1, 2, 3)
RIDGE = 0.1
PATCH = list(product((-1, 0, 1), (-1, 0, 1)))
MAPS = 1 + sum(8 * radius + 1 for radius in RADII)
REACH = RADII[-1]


def ring(radius: int) -> list[tuple[int, int]]:
    """Offsets down and to the right, row by row."""
    span = range(-radius, radius + 1)
    return [offset for offset in product(span, span) if radius in map(abs, offset)]


def bcgr(geis: Tensor) -> Tensor:
    """`[B, H, W]` to `[B, H, W, 52]`: for each ring, its coefficients and the residual's length.

    Before them comes the GEI itself, because the coefficients hardly depend on brightness.
    """
    # With the batch last, a shifted picture is still made of long runs of memory.
    padded = functional.pad(geis, [REACH + 3] * 4).permute(1, 2, 0).contiguous()
    patch = [_shifted(padded, offset, REACH + 3) for offset in PATCH]
    solution = _solve(_gram(padded), patch)
    residuals = RIDGE * solution.square().sum(dim=0).sqrt()
    maps = [_shifted(padded, (0, 0), REACH + 3)[None]]
    for scale, radius in enumerate(RADII):
        neighbours = torch.stack([_shifted(padded, offset, REACH + 2) for offset in ring(radius)])
        terms = zip(solution[:, scale], (_shifted(neighbours, at, 1) for at in PATCH), strict=True)
        coefficients = torch.mul(*next(terms))
        for term in terms:
            coefficients = coefficients.addcmul(*term)
        maps += [coefficients, residuals[scale, None]]
    return torch.cat(maps).permute(3, 1, 2, 0)


def _gram(padded: Tensor) -> list[list[Tensor]]:
    """The rows of `AAᵀ + λI`, each from the diagonal on. An entry is `[rings, H, W, B]`.

    It is a ring's sum of the picture times the picture at a lag. The 45 entries have only 13 lags.
    """
    rows = [[(y - at[0], x - at[1]) for y, x in PATCH[n:]] for n, at in enumerate(PATCH)]
    lags = sorted({lag for row in rows for lag in row})
    products = _shifted(padded, (0, 0), 2) * torch.stack([_shifted(padded, x, 2) for x in lags])
    sums = dict(zip(lags, _ring_sums(products).unbind(1), strict=True))
    sums[0, 0] = sums[0, 0] + RIDGE
    return [
        [_shifted(sums[lag], at, 1) for lag in row] for at, row in zip(PATCH, rows, strict=True)
    ]


def _ring_sums(x: Tensor) -> Tensor:
    """`[N, H + 6, W + 6, B]` to `[rings, N, H, W, B]`: two rows and two columns for each ring."""
    rows = columns = x
    sums = []
    for radius in RADII:
        rows = _cut(rows, 0, 1) + _cut(x, 0, radius, -radius) + _cut(x, 0, radius, radius)
        margin = REACH - radius
        above, below = (_cut(rows, REACH, margin, down=step) for step in (-radius, radius))
        left, right = (_cut(columns, margin + 1, REACH, step) for step in (-radius, radius))
        sums.append(above + below + left + right)
        columns = (
            _cut(columns, 1, 0) + _cut(x, radius, 0, down=-radius) + _cut(x, radius, 0, down=radius)
        )
    return torch.stack(sums)


def _solve(upper: list[list[Tensor]], right: list[Tensor]) -> Tensor:
    """Gaussian elimination. The ridge makes every pivot positive, so no rows change places."""
    rows = [[*row, value] for row, value in zip(upper, right, strict=True)]
    scaled = []
    while rows:
        (pivot, *first), *rest = rows
        scaled.append([entry / pivot for entry in first])
        rows = [
            [x.addcmul(first[n], y, value=-1) for x, y in zip(row, scaled[-1][n:], strict=True)]
            for n, row in enumerate(rest)
        ]
    solution: list[Tensor] = []
    for *factors, value in reversed(scaled):
        for factor, known in zip(factors, solution, strict=True):
            value = value.addcmul(factor, known, value=-1)
        solution.insert(0, value)
    return torch.stack(solution)


def _shifted(x: Tensor, offset: tuple[int, int], margin: int) -> Tensor:
    """`[..., H, W, B]` without its margin, as seen from `offset`."""
    return _cut(x, margin, margin, offset[1], offset[0])


def _cut(x: Tensor, rows: int, columns: int, right: int = 0, down: int = 0) -> Tensor:
    height, width = x.shape[-3:-1]
    return x[..., rows + down : height - rows + down, columns + right : width - columns + right, :]
