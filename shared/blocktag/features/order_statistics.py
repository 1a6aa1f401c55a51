"""Sorting within blocks and percentiles over blocks, for many columns at once.

Both do the same steps whatever the data, so the processor takes eight or more columns a step.
"""

from functools import cache

import numpy as np

from blocktag.arrays import Floats, Indices
from blocktag.compiled import kernel

_LANES = 64
_HALVINGS = 20  # Values closer than a millionth of their column's range count as tied.


def sort_blocks(values: Floats, starts: Indices, size: int) -> Floats:
    """Cut (frames, width) into (blocks, size, width), with each column of each block sorted."""
    return _sort_blocks(np.ascontiguousarray(values), starts, size, _sorting_network(size))


def percentile(blocks: Floats, share: float) -> Floats:
    """`numpy.quantile(blocks, share, axis=0)` for a share from 0 to 1."""
    columns = np.ascontiguousarray(blocks).reshape(len(blocks), -1)
    return _percentile(columns, share * (len(blocks) - 1)).reshape(blocks.shape[1:])


@cache
def _sorting_network(size: int) -> Indices:
    """The pairs to compare and swap in Batcher's odd-even merge sort."""
    pairs = []
    for merged in (1 << power for power in range((size - 1).bit_length())):
        for gap in (merged >> power for power in range(merged.bit_length())):
            for start in range(gap % merged, size - gap, 2 * gap):
                pairs += [
                    (i, i + gap)
                    for i in range(start, min(start + gap, size - gap))
                    if i // (2 * merged) == (i + gap) // (2 * merged)
                ]
    return np.array(pairs, np.intp).reshape(-1, 2)


@kernel
def _sort_blocks(values: Floats, starts: Indices, size: int, network: Indices) -> Floats:
    width = values.shape[1]
    blocks = np.empty((len(starts), size, width), np.float32)
    padded = np.uint64(-(-width // 8) * 8)
    work = np.zeros((size, int(padded)), np.float32)
    for block in range(len(starts)):
        for i in range(size):
            frame = np.uint64(starts[block] + i)
            for j in range(width):
                work[i, j] = values[frame, j]
        for pair in range(len(network)):
            first, second = np.uint64(network[pair, 0]), np.uint64(network[pair, 1])
            for lane in range(padded):
                a, b = work[first, lane], work[second, lane]
                work[first, lane], work[second, lane] = min(a, b), max(a, b)
        for i in range(size):
            for j in range(width):
                blocks[block, i, j] = work[i, j]
    return blocks


@kernel
def _percentile(columns: Floats, position: float) -> Floats:
    """Halve an interval around the wanted rank by counting, then take the values beside it."""
    count, width = columns.shape
    rank = int(position)
    one, zero, largest = np.float32(1), np.float32(0), np.float32(3e38)
    result = np.empty(width, np.float32)
    tile = np.full((-(-count // 8) * 8, _LANES), largest, np.float32)
    low, high = np.empty(_LANES, np.float32), np.empty(_LANES, np.float32)
    cut, below = np.empty(_LANES, np.float32), np.empty(_LANES, np.float32)
    for offset in range(0, width, _LANES):
        lanes = min(_LANES, width - offset)
        low[:], high[:] = largest, -largest
        for i in range(count):
            row = columns[i, offset : offset + lanes]
            for j in range(lanes):
                tile[i, j] = row[j]
                low[j], high[j] = min(low[j], row[j]), max(high[j], row[j])
        for _ in range(_HALVINGS):
            for j in range(_LANES):
                cut[j], below[j] = np.float32(0.5) * (low[j] + high[j]), zero
            for eight in range(len(tile) // 8):
                for j in range(_LANES):
                    total = below[j]
                    for i in range(8):
                        total += one if tile[8 * eight + i, j] <= cut[j] else zero
                    below[j] = total
            for j in range(_LANES):
                enough = below[j] > np.float32(rank)
                low[j], high[j] = (low[j], cut[j]) if enough else (cut[j], high[j])
        cut[:], low[:], high[:], below[:] = high.copy(), -largest, largest, zero
        for i in range(count):
            for j in range(_LANES):
                value = tile[i, j]
                is_below = value <= cut[j]
                below[j] += one if is_below else zero
                low[j] = max(low[j], value if is_below else -largest)
                high[j] = min(high[j], largest if is_below else value)
        for j in range(lanes):
            tied = below[j] > rank + 1 or rank + 1 == count
            result[offset + j] = low[j] + (0 if tied else (position - rank) * (high[j] - low[j]))
    return result
