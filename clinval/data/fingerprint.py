"""Hashes of what a table holds, whatever file it came from."""

import hashlib

import numpy as np

from clinval.arrays import Column, Columns, Factor

# About eight digits: a spreadsheet that saves 15 of a number's 17 digits has not changed the data.
DROPPED_BITS = np.uint64(24)


def column_hash(column: Column) -> str:
    if isinstance(column, Factor):
        levels = tuple(sorted(column.without_unused().levels))
        content = "\n".join(levels).encode() + column.with_levels(levels).codes.astype("<i8").tobytes()
    else:
        bits = np.where(np.isnan(column), np.inf, column + 0.0).view(np.uint64)
        content = ((bits + (np.uint64(1) << DROPPED_BITS - np.uint64(1))) >> DROPPED_BITS).astype("<u8").tobytes()
    return hashlib.sha256(content).hexdigest()


def column_hashes(columns: Columns) -> dict[str, str]:
    return {name: column_hash(columns[name]) for name in sorted(columns)}


def table_hash(hashes: dict[str, str]) -> str:
    return hashlib.sha256("".join(f"{name}\n{digest}\n" for name, digest in hashes.items()).encode()).hexdigest()
