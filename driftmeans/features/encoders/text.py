"""Free text, in one column or several, as one vector."""

import math
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator
from threadpoolctl import threadpool_limits

from driftmeans.features.encoders.base import Block, ColumnEncoder, Flags, Members, Training, Values
from driftmeans.features.text import sentences, words
from driftmeans.features.text.boilerplate import find_boilerplate, without_boilerplate
from driftmeans.features.text.cells import TextCells, read_cells
from driftmeans.features.text.offered import WORDS
from driftmeans.features.text.progress import OnProgress
from driftmeans.features.text.vectors import Vectors
from driftmeans.tables.categories import MISSING
from driftmeans.tables.schema import Layout
from driftmeans.tables.table import Table

_SAMPLE_ROWS = 20_000


class Text(ColumnEncoder):
    """Its features are the entries of a text's vector, which has length 1."""

    categories: ClassVar[None] = None

    kind: Literal["text"] = "text"
    sources: list[str] = Field(min_length=1, description="The columns whose cells are joined.")
    text_model: str = Field(description="`words`, or the sentence model that it needs.")
    vectoriser: words.WordVectors | sentences.SentenceVectors | None = Field(
        default=None, discriminator="method", description="Null only until it is fitted."
    )
    boilerplate: list[str] = Field(default=[], repr=False, description="Lines that are left out.")
    fill: list[float] = Field(default=[], repr=False, description="The mean vector, for a blank.")
    divisor: PositiveFloat = 1

    @model_validator(mode="after")
    def _check_vectoriser(self) -> Self:
        if self.vectoriser and self.vectoriser.model != self.text_model:
            raise ValueError("text_model must be the vectoriser's model")
        if len(self.fill) != (self.vectoriser.width if self.vectoriser else 0):
            raise ValueError("fill needs one value for each of the vectoriser's dimensions")
        return self

    @property
    def columns(self) -> list[str]:
        return self.sources

    @property
    def features(self) -> list[str]:
        return [f"{self.name}[{j}]" for j in range(len(self.fill))]

    @property
    def feature_columns(self) -> list[str]:
        return self.sources[:1] * len(self.fill)

    @property
    def most_dimensions(self) -> int:
        """Few texts get fewer, which a draft cannot know."""
        module = words if self.text_model == WORDS else sentences
        return len(self.fill) or module.MAX_DIMENSIONS

    def read(self, table: Table, trained_on: Layout) -> TextCells:
        return read_cells([table.text(name) for name in self.sources])

    def fit(self, cells: TextCells, training: Training) -> list[Self]:
        return [self]  # `learn` does the long work, and a dry run leaves that out.

    def learn(self, cells: TextCells, training: Training, on_progress: OnProgress) -> Self:
        """Fit it, unless it comes fitted from an earlier model, and embed the cells."""
        if self.vectoriser:
            cells.vectors = self._embed(cells, on_progress)
            return self
        # On a busy machine BLAS's threads wait for each other, and take ten times as long as one.
        with threadpool_limits(1, "blas"):
            return self._fitted(cells, training, on_progress)

    def _embed(self, cells: TextCells, on_progress: OnProgress) -> Vectors:
        assert self.vectoriser
        texts = without_boilerplate(cells.texts, self.boilerplate)
        return self.vectoriser.embed(texts, on_progress)

    def _fitted(self, cells: TextCells, training: Training, on_progress: OnProgress) -> Self:
        codes = cells.codes[training.fitted & (cells.codes != MISSING)]
        codes = codes if len(codes) else np.arange(len(cells.texts))
        vectoriser: words.WordVectors | sentences.SentenceVectors
        fitted = np.flatnonzero(np.bincount(codes))
        boilerplate = find_boilerplate(cells.texts.gather(fitted))
        texts = without_boilerplate(cells.texts, boilerplate)
        if self.text_model == WORDS:
            vectoriser, cells.vectors = words.fit_words(texts, fitted, on_progress)
        else:
            vectoriser, cells.vectors = sentences.fit_sentences(
                self.text_model, texts, fitted, on_progress
            )
        sample = cells.vectors[np.random.default_rng(0).permutation(codes)[:_SAMPLE_ROWS]]
        as_it_is = training.alone or training.scale == "none"
        update = {
            "vectoriser": vectoriser,
            "boilerplate": boilerplate,
            "fill": sample.mean(axis=0, dtype=np.float64).tolist(),
            "divisor": 1.0 if as_it_is else _main_deviation(sample),
        }
        return self.model_copy(update=update)

    def gaps(self, cells: TextCells, rows: slice) -> Flags:
        return np.asarray(cells.codes[rows, None] == MISSING)

    def encode(self, cells: TextCells, rows: slice) -> Block:
        return Block(self.to_scaled(self._vectors(cells, rows)), self.gaps(cells, rows))

    def unfamiliar(self, cells: TextCells, rows: slice) -> Flags:
        """Texts with no word that the model knows."""
        return ~self._vectors(cells, rows).any(axis=1, keepdims=True) & ~self.gaps(cells, rows)

    def _vectors(self, cells: TextCells, rows: slice) -> Values:
        if cells.vectors is None:
            cells.vectors = self._embed(cells, lambda fraction: None)
        codes = cells.codes[rows]
        if (present := codes != MISSING).all():
            return cells.vectors[codes].astype(np.float64)
        vectors = np.tile(self.fill, (len(codes), 1))
        vectors[present] = cells.vectors[codes[present]]
        return vectors

    def to_scaled(self, points: Values) -> Values:
        return points * (self.stretch / self.divisor)

    def to_data_units(self, points: Values) -> Values:
        return points * (self.divisor / self.stretch)

    def cluster_means(self, cells: TextCells, members: Members, centroids: Values) -> Values:
        return self.to_data_units(centroids)

    def linear_scaling(self) -> list[tuple[float, float] | None]:
        return [(0.0, self.divisor / self.stretch)] * len(self.fill)

    def _describe(self) -> str:
        what = "Free text" if len(self.sources) == 1 else f"Free text ({self.name}), joined"
        if self.text_model == WORDS:
            return f"{what}, compared by its words."
        return f"{what}, compared by its meaning with the sentence model {self.text_model}."


def _main_deviation(vectors: Vectors) -> float:
    """The standard deviation along the first principal component.

    Divided by it, the texts' main contrast counts as much as one standardised column, as in
    multiple factor analysis. At length 1 they would spread too thinly to have any say."""
    variance = np.linalg.eigvalsh(np.atleast_2d(np.cov(vectors, rowvar=False, bias=True)))[-1]
    return math.sqrt(variance) if variance > 1e-9 else 1.0
