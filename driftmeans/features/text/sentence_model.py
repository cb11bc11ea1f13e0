"""Run a sentence model on ONNX Runtime. Load one through `offered.load`."""

import threading
from functools import cache
from itertools import groupby

import numpy as np
import onnxruntime
import polars as pl
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from driftmeans.features.text.model_files import ModelFiles, find_files, is_folder
from driftmeans.features.text.offered import TextModelUnavailable
from driftmeans.features.text.pooling import POOLINGS
from driftmeans.features.text.progress import OnProgress, part_of, run_all
from driftmeans.features.text.vectors import Vectors, unit_rows

Tokens = NDArray[np.int64]  # Texts by tokens.

_BLOCK_TEXTS = 8_192  # Tokenised at a time.
_BATCH_TOKENS = 512
_POOLED_OUTPUT = "sentence_embedding"
_TOKEN_OUTPUTS = ("last_hidden_state", "token_embeddings")


class SentenceModel:
    """Only texts with equally many tokens share a batch, so no time goes into padding."""

    def __init__(self, files: ModelFiles) -> None:
        self.files = files
        self.fingerprint = files.fingerprint()
        tokenizer = Tokenizer.from_file(str(files.tokenizer))
        tokenizer.padding, tokenizer.truncation = None, Truncation(files.max_tokens)
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        # A batch on each core is faster than all cores on one batch.
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(files.graph, options, ["CPUExecutionProvider"])
        self._inputs = {
            given.name: np.int32 if given.type == "tensor(int32)" else np.int64
            for given in self._session.get_inputs()
        }
        self._output = self._choose_output()

        # A quantised graph rounds to a scale that it takes from the whole batch. Its texts go
        # in one by one, or a text's vector would depend on its neighbours.
        probe = self._tokenize(["The parcel came 3 days late, and nobody could tell me why."])[0]
        batch = np.array([probe, probe[::-1], sorted(probe), probe[:1] * len(probe)])
        alone = self._run_singly(batch)
        self._run = (
            self._run_batch
            if np.allclose(self._run_batch(batch), alone, atol=1e-6)
            else self._run_singly
        )
        self.width = alone.shape[1]

    def embed(self, texts: pl.Series, on_progress: OnProgress) -> Vectors:
        """Each text's vector, at length 1. A text with no tokens gets zeros."""
        out = np.zeros((len(texts), self.width), np.float32)
        for start in range(0, len(texts), _BLOCK_TEXTS):
            end = min(start + _BLOCK_TEXTS, len(texts))
            on_part = part_of(on_progress, start / len(texts), end / len(texts))
            self._embed_block(texts[start:end].to_list(), out[start:end], on_part)
        return out

    def _embed_block(self, texts: list[str], out: Vectors, on_progress: OnProgress) -> None:
        tokens = self._tokenize(texts)

        def embed_batch(rows: list[int]) -> None:
            out[rows] = self._run(np.array([tokens[row] for row in rows]))

        run_all(embed_batch, _batches(list(map(len, tokens))), on_progress)

    def _tokenize(self, texts: list[str]) -> list[list[int]]:
        texts = [self.files.prompt + text for text in texts]
        texts = [text.lower() for text in texts] if self.files.lowercase else texts
        return [encoding.ids for encoding in self._tokenizer.encode_batch(texts)]

    def _run_singly(self, batch: Tokens) -> Vectors:
        return np.vstack([self._run_batch(tokens[None]) for tokens in batch])

    def _run_batch(self, batch: Tokens) -> Vectors:
        known = {
            "input_ids": batch,
            "attention_mask": np.ones_like(batch),
            "token_type_ids": np.zeros_like(batch),
            "position_ids": np.indices(batch.shape)[1],
        }
        given = {name: known[name].astype(kind) for name, kind in self._inputs.items()}
        [vectors] = self._session.run([self._output], given)
        if vectors.ndim == 3:
            vectors = np.hstack([POOLINGS[name].pool(vectors) for name in self.files.pooling])
        return unit_rows(vectors.astype(np.float32))

    def _choose_output(self) -> str:
        outputs: list[str] = [output.name for output in self._session.get_outputs()]
        if self.files.has_dense_layers and _POOLED_OUTPUT not in outputs:
            raise ValueError("it has dense layers after its pooling, which its ONNX graph lacks")
        return next((n for n in (_POOLED_OUTPUT, *_TOKEN_OUTPUTS) if n in outputs), outputs[0])


def _batches(lengths: list[int]) -> list[list[int]]:
    """The places of texts of one length, in batches of about `_BATCH_TOKENS`."""
    batches = []
    by_length = sorted(np.flatnonzero(lengths).tolist(), key=lengths.__getitem__)
    for length, group in groupby(by_length, lengths.__getitem__):
        rows, size = list(group), max(1, _BATCH_TOKENS // length)
        batches += [rows[start : start + size] for start in range(0, len(rows), size)]
    return batches


_loading = threading.Lock()
_loaded: dict[str, SentenceModel] = {}
_find_on_hub = cache(find_files)


def load_model(name: str) -> SentenceModel:
    """A model stays in memory until its files change."""
    with _loading:
        try:
            files = find_files(name) if is_folder(name) else _find_on_hub(name)
            if name not in _loaded or _loaded[name].files != files:
                _loaded[name] = SentenceModel(files)
        except Exception as error:  # ONNX Runtime's errors have no narrower base.
            raise TextModelUnavailable(
                f"The sentence model {name!r} could not be loaded: {error}. The operator must "
                "mend its entry in DRIFTMEANS_TEXT_MODELS. Jobs with text_model=words need none."
            ) from error
        return _loaded[name]
