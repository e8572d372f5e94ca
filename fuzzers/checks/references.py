"""What transforms must give, in plain NumPy. A masked value may rightly be anything.

A `matrix` is 3 x 3, and takes a result's column and row to those of the pixel that belongs there.
"""

from __future__ import annotations

from typing import Any

import numpy as np


def folded(places: Any, side: int, border: str) -> Any:
    """Bring places inside a side, by OpenCV's or NumPy's name for the rule. -1 is the fill."""
    if border in ("REPLICATE", "edge"):
        return places.clip(0, side - 1)
    if border == "WRAP":
        return places % side
    if border in ("REFLECT", "symmetric"):
        return np.minimum(places % (2 * side), (-1 - places) % (2 * side))
    if border in ("REFLECT_101", "reflect"):
        period = max(2 * side - 2, 1)
        return np.minimum(places % period, -places % period)
    return np.where((places >= 0) & (places < side), places, -1)


def source_places(matrix: Any, rows: int, columns: int) -> Any:
    """The column and the row that each pixel comes from, as rows x columns x 2."""
    down, across = np.indices((rows, columns))
    return np.dstack([a * across + b * down + c for a, b, c in matrix[:2]])


def warped(
    pixels: Any, matrix: Any, rows: int, columns: int, border: str = "", fill: Any = 0
) -> Any:
    places = source_places(matrix, rows, columns)
    across = folded(places[..., 0], pixels.shape[1], border)
    down = folded(places[..., 1], pixels.shape[0], border)
    moved = pixels[down, across]
    moved[(across < 0) | (down < 0)] = fill
    return moved


def cropped(pixels: Any, top: int, left: int, rows: int, columns: int, border: str = "") -> Any:
    return warped(pixels, [[1, 0, left], [0, 1, top]], rows, columns, border)


def shifted(pixels: Any, down: int, across: int, border: str = "") -> Any:
    return cropped(pixels, -down, -across, pixels.shape[0], pixels.shape[1], border)


def bordered(pixels: Any, rows: int, columns: int, border: str = "") -> Any:
    """With that many more rows and columns at each end."""
    height, width = pixels.shape[:2]
    return cropped(pixels, -rows, -columns, height + 2 * rows, width + 2 * columns, border)


def upright(pixels: Any, orientation: int) -> Any:
    """Apply an EXIF orientation, from 1 to 8."""
    turned = pixels.swapaxes(0, 1) if orientation > 4 else pixels
    down, across = ((1, 1), (1, -1), (-1, -1), (-1, 1))[(orientation - 1) % 4]
    return turned[::down, ::across]


def overlaid(pixels: Any, patch: Any, top: int, left: int) -> Any:
    covered = cropped(np.ones_like(patch), -top, -left, *pixels.shape[:2])
    return np.where(covered, cropped(patch, -top, -left, *pixels.shape[:2]), pixels)


def boxed(pixels: Any, top: int, left: int, rows: int, columns: int) -> Any:
    """With a box filled in the first pixel's colour."""
    return overlaid(pixels, np.tile(pixels[0, 0], (rows, columns, 1)), top, left)


def neighbours(pixels: Any, kernel: int, border: str) -> Any:
    """The square around each pixel, along a new first axis."""
    reach = range(-(kernel // 2), kernel // 2 + 1)
    return np.stack([shifted(pixels, down, across, border) for down in reach for across in reach])


def nearest_pixels(pixels: Any, rows: int, columns: int, centre: float) -> Any:
    """Resize by sampling at `centre` of each new pixel. On an edge, either side will do."""
    down, across = (
        (np.arange(new) + centre) * old / new for new, old in zip((rows, columns), pixels.shape)
    )
    on_row, on_column = (np.abs(places - places.round()) < 0.02 for places in (down, across))
    picked = pixels[np.ix_(down.astype(int), across.astype(int))]
    doubtful = (on_row[:, None] | on_column)[..., None]
    return np.ma.array(picked, mask=np.broadcast_to(doubtful, picked.shape))


def bounds(mask: Any) -> Any:
    """The left, top, right and bottom of what is set, with the ends excluded."""
    down, across = np.nonzero(mask.any(axis=2))
    if not len(down):  # each library has its own answer
        return np.ma.array(np.zeros(4), mask=True)
    return np.array([across.min(), down.min(), across.max() + 1, down.max() + 1])


def components(mask: Any, connectivity: int) -> Any:
    """Number the objects from 1, in the order of their first pixels."""
    steps = [(0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)][:connectivity]
    places = [tuple(place) for place in np.argwhere(mask[..., 0]).tolist()]
    labels, unvisited, count = np.zeros(mask.shape, int), set(places), 0
    for first in places:
        count += first in unvisited
        reached = [first]
        while reached:
            row, column = reached.pop()
            if (row, column) in unvisited:
                unvisited.remove((row, column))
                labels[row, column] = count
                reached += [(row + down, column + across) for down, across in steps]
    return labels


def renumbered(labels: Any) -> Any:
    """Put a library's labels in the order of `components`, which it need not keep."""
    _, firsts, inverse = np.unique(np.append(0, labels), return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[inverse[1:]].reshape(labels.shape)


def corner_coefficients(matrix: Any) -> list[float]:
    """The first two rows, for libraries that count from a pixel's corner and not its centre."""
    return [value for a, b, c in matrix[:2] for value in (a, b, c + (1 - a - b) / 2)]
