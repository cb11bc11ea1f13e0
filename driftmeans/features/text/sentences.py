"""Text as the vectors of a sentence model, reduced to the directions in which the texts differ."""

from typing import TYPE_CHECKING, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, model_validator

from driftmeans.features.text import offered
from driftmeans.features.text.progress import OnProgress
from driftmeans.features.text.vectors import PackedVectors, Vectors, unit_rows

if TYPE_CHECKING:
    from driftmeans.features.text.sentence_model import SentenceModel

MAX_DIMENSIONS = 128
_SAMPLE_TEXTS = 20_000


class SentenceVectors(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)

    method: Literal["sentences"] = "sentences"
    model: str = Field(description="As it stands in DRIFTMEANS_TEXT_MODELS.")
    fingerprint: str = Field(description="Of the model's weights, tokenizer and settings.")
    mean: list[float] = Field(repr=False, description="Of the training texts' vectors.")
    components: PackedVectors = Field(description="Their principal components, one in each row.")

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        if len(self.mean) != self.components.width or not self.components.rows:
            raise ValueError("there must be components, each as long as the mean")
        return self

    @property
    def width(self) -> int:
        return self.components.rows

    def embed(self, texts: pl.Series, on_progress: OnProgress) -> Vectors:
        return self.reduce(self._load().embed(texts, on_progress))

    def reduce(self, vectors: Vectors) -> Vectors:
        """From the model's vectors, which are overwritten."""
        vectors -= np.array(self.mean, np.float32)
        # Row by row, since a product of matrices rounds differently for different numbers of rows.
        return unit_rows(np.matvec(self.components.unpack(), vectors))

    def _load(self) -> "SentenceModel":
        model = offered.load(self.model)
        if (model.fingerprint, model.width) != (self.fingerprint, len(self.mean)):
            raise offered.TextModelUnavailable(
                f"The sentence model {self.model!r} has changed since this model was fitted: its "
                f"fingerprint was {self.fingerprint[:12]} and is now {model.fingerprint[:12]}. "
                "Have the operator restore its files, or fit the model again."
            )
        return model


def fit_sentences(
    name: str, texts: pl.Series, fitted: NDArray[np.intp], on_progress: OnProgress
) -> tuple[SentenceVectors, Vectors]:
    """Learn the reduction from the texts at the places `fitted`, and give the vectors of all."""
    model = offered.load(name)
    vectors = model.embed(texts, on_progress)
    sample = vectors[np.random.default_rng(0).permutation(fitted)[:_SAMPLE_TEXTS]]
    mean = sample.mean(axis=0)
    sample -= mean
    components = np.linalg.eigh(sample.T @ sample).eigenvectors.T[::-1]
    sentences = SentenceVectors(
        model=name,
        fingerprint=model.fingerprint,
        mean=mean.tolist(),
        components=PackedVectors.pack(components[: min(MAX_DIMENSIONS, len(sample))]),
    )
    return sentences, sentences.reduce(vectors)
