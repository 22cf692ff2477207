"""Hashes of what a table holds, whatever file it came from."""

import hashlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from clinval.arrays import Column, Columns, Factor
from clinval.data.table import THREADS

# About eight digits: a spreadsheet that saves 15 of a number's 17 digits has not changed the data.
DROPPED_BITS = np.uint64(24)


def column_hash(column: Column) -> str:
    if isinstance(column, Factor):
        levels = tuple(sorted(column.without_unused().levels))
        codes = column.with_levels(levels).codes.astype("<i8")
        return hashlib.sha256("\n".join(levels).encode() + codes.tobytes()).hexdigest()
    copy = column + 0.0  # without negative zeros
    copy[np.isnan(copy)] = np.inf
    bits = copy.view(np.uint64)
    bits += np.uint64(1) << DROPPED_BITS - np.uint64(1)
    bits >>= DROPPED_BITS
    return hashlib.sha256(bits.astype("<u8", copy=False).data).hexdigest()


def column_hashes(columns: Columns) -> dict[str, str]:
    names = sorted(columns)
    with ThreadPoolExecutor(THREADS) as pool:
        return dict(zip(names, pool.map(column_hash, (columns[name] for name in names)), strict=True))


def table_hash(hashes: dict[str, str]) -> str:
    return hashlib.sha256("".join(f"{name}\n{digest}\n" for name, digest in hashes.items()).encode()).hexdigest()


def check_digits(hashes: dict[str, str]) -> dict[str, str]:
    """Enough to name a column that changed, 255 times in 256. From a whole hash, a column with a few rare values
    could be found by trying every place for them."""
    return {name: digest[:2] for name, digest in hashes.items()}
