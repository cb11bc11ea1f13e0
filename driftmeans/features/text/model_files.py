"""Find a sentence model's files, in a folder or on the Hugging Face hub, and read its settings.

The layout is that of the sentence-transformers library, with an ONNX graph for the weights.
"""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import EntryNotFoundError

from driftmeans.features.text.pooling import POOLINGS

# The first that exists is used. The quantised graph takes half the time.
_GRAPHS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_DEFAULT_MAX_TOKENS = 512


@dataclass(frozen=True)
class ModelFiles:
    graph: Path
    weights: Path | None  # Of a graph that is too large to hold them.
    tokenizer: Path
    pooling: tuple[str, ...]  # Keys of POOLINGS, whose results stand side by side.
    max_tokens: int
    prompt: str  # Goes before each text.
    lowercase: bool
    has_dense_layers: bool  # After the pooling.
    modified: tuple[int, ...]  # Tells a replaced file from the one that was loaded.

    def fingerprint(self) -> str:
        """A hash of everything that decides a text's vector."""
        settings = [self.pooling, self.max_tokens, self.prompt, self.lowercase]
        whole = hashlib.sha256(json.dumps(settings).encode())
        for path in filter(None, (self.graph, self.weights, self.tokenizer)):
            with path.open("rb") as file:
                whole.update(hashlib.file_digest(file, "sha256").digest())
        return whole.hexdigest()


def find_files(model: str) -> ModelFiles:
    graph_name = next((name for name in _GRAPHS if _find(model, name)), _GRAPHS[2])
    graph, tokenizer = _require(model, graph_name), _require(model, "tokenizer.json")
    weights = _find(model, f"{graph_name}_data")
    modules = _read(model, "modules.json") or []
    folders = {module["type"].rpartition(".")[2]: module["path"] for module in modules}
    transformer = _read(model, "sentence_bert_config.json")
    prompts = _read(model, "config_sentence_transformers.json")
    return ModelFiles(
        graph=graph,
        weights=weights,
        tokenizer=tokenizer,
        pooling=_pooling(_read(model, f"{folders.get('Pooling', '1_Pooling')}/config.json")),
        max_tokens=transformer.get("max_seq_length") or _max_tokens(model),
        prompt=(prompts.get("prompts") or {}).get(prompts.get("default_prompt_name"), ""),
        lowercase=bool(transformer.get("do_lower_case")),
        has_dense_layers="Dense" in folders,
        modified=tuple(path.stat().st_mtime_ns for path in (graph, weights, tokenizer) if path),
    )


def _pooling(config: dict[str, Any]) -> tuple[str, ...]:
    """Older files have a flag for each way, and newer ones its name. The default is the mean."""
    flagged = [name for name, way in POOLINGS.items() if config.get(f"pooling_mode_{way.flag}")]
    named = config.get("pooling_mode") or flagged or "mean"
    names = (named,) if isinstance(named, str) else tuple(named)
    if unknown := set(names) - set(POOLINGS):
        raise ValueError(f"its pooling, {unknown.pop()!r}, is not supported")
    return names


def _max_tokens(model: str) -> int:
    """The lowest limit that any file states."""
    limits = (
        (_read(model, "tokenizer.json").get("truncation") or {}).get("max_length"),
        _read(model, "tokenizer_config.json").get("model_max_length"),
        _read(model, "config.json").get("max_position_embeddings"),
    )
    # A tokenizer with no limit states a huge one.
    return min((int(n) for n in limits if n and 0 < n < 1e6), default=_DEFAULT_MAX_TOKENS)


def _read(model: str, name: str) -> Any:
    path = _find(model, name)
    return json.loads(path.read_bytes()) if path else {}


def _require(model: str, name: str) -> Path:
    if path := _find(model, name):
        return path
    raise FileNotFoundError(f"it has no file {name}, or that could not be downloaded")


def _find(model: str, name: str) -> Path | None:
    if is_folder(model):
        path = Path(model, name).expanduser()
        return path if path.is_file() else None
    # The cache goes first, so that a new upload to the hub does not spoil the stored models.
    # It also remembers which files do not exist.
    if (cached := try_to_load_from_cache(model, name)) is not None:
        return Path(cached) if isinstance(cached, str) else None
    try:
        return Path(hf_hub_download(model, name))
    except EntryNotFoundError:
        return None


def is_folder(model: str) -> bool:
    return model.startswith(("/", ".", "~")) or Path(model).is_dir()
