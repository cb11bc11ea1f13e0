"""Dense vectors: their length, their main directions, and their compact form in a stored model."""

import base64
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, model_validator
from scipy import sparse

Vectors = NDArray[np.float32]


def unit_rows(vectors: Vectors) -> Vectors:
    """Give each row length 1, in place. A row of zeros stays."""
    lengths = np.sqrt(np.square(vectors).sum(axis=1, keepdims=True))
    vectors /= np.where(lengths > 0, lengths, 1)
    return vectors


def main_directions(rows: sparse.csr_array, start: Vectors, steps: int) -> Vectors:
    """Estimate the first right singular vectors by subspace iteration, as orthonormal columns.

    `start` has a row for each text, and a column for each direction that is wanted. Fewer come
    back if the rows span fewer.
    """
    directions = _orthonormal(rows.T @ start)
    for _ in range(steps):
        directions = _orthonormal(rows.T @ (rows @ directions))
    return directions


def _orthonormal(columns: Vectors) -> Vectors:
    """A basis of the columns, strongest first. For so few, this is much faster than QR."""
    wide = columns.astype(np.float64)
    squares, rotation = np.linalg.eigh(wide.T @ wide)
    kept = np.flatnonzero(squares > 1e-10 * squares[-1])[::-1]
    basis: Vectors = columns @ (rotation[:, kept] / np.sqrt(squares[kept])).astype(np.float32)
    return basis


class PackedVectors(BaseModel):
    """A matrix at one byte for each entry."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    width: int = Field(ge=1)
    entries: str = Field(repr=False, description="Signed bytes, row by row, in base64.")
    scales: str = Field(repr=False, description="A little-endian float32 for each row, in base64.")

    @classmethod
    def pack(cls, vectors: Vectors) -> Self:
        scales = np.abs(vectors).max(axis=1, keepdims=True) / 127
        entries = np.rint(vectors / np.where(scales > 0, scales, 1))
        return cls(
            width=vectors.shape[1],
            entries=base64.b64encode(entries.astype(np.int8).tobytes()).decode(),
            scales=base64.b64encode(scales.astype("<f4").tobytes()).decode(),
        )

    def unpack(self) -> Vectors:
        entries = np.frombuffer(base64.b64decode(self.entries), np.int8)
        vectors: Vectors = entries.reshape(-1, self.width) * self._row_scales()[:, None]
        return vectors

    @property
    def rows(self) -> int:
        return len(self._row_scales())

    def _row_scales(self) -> Vectors:
        return np.frombuffer(base64.b64decode(self.scales), "<f4")

    @model_validator(mode="after")
    def _check(self) -> Self:
        scales = self._row_scales()
        if len(base64.b64decode(self.entries)) != len(scales) * self.width:
            raise ValueError("entries must hold `width` bytes for each of the scales")
        if not (np.abs(scales) < 1e6).all():
            raise ValueError("scales must be numbers below a million")
        return self
