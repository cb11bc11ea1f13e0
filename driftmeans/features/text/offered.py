"""The sentence models that the operator offers. No other is ever downloaded or loaded."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING

from driftmeans.errors import InvalidOption, Problem
from driftmeans.tables import names

if TYPE_CHECKING:
    from driftmeans.features.text.sentence_model import SentenceModel

WORDS = "words"

_offered: list[str] = []


class TextModelUnavailable(Problem):
    status, slug, title = 422, "text-model-unavailable", "The sentence model cannot be used"


def offer(models: Sequence[str]) -> None:
    """Set the hub names and folders that this process may load. The first is the default."""
    _offered[:] = models


def choose(asked: str | None) -> str:
    """The value of the option `text_model`, checked or filled in."""
    choices = list(dict.fromkeys([*_offered, WORDS]))
    if asked is not None and asked not in choices:
        raise InvalidOption(
            f"`text_model` is {asked!r}, which this service does not offer. Choose from "
            f"{names.listed(map(repr, choices))}. Its operator adds more in DRIFTMEANS_TEXT_MODELS."
        )
    return asked or choices[0]


def check_offered(name: str) -> None:
    if name not in _offered:
        raise TextModelUnavailable(
            f"This model needs the sentence model {name!r}, which this service does not offer. "
            "Have its operator add that to DRIFTMEANS_TEXT_MODELS, or fit the model again."
        )


def can_run_models() -> bool:
    return all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub")))


def load(name: str) -> "SentenceModel":
    check_offered(name)
    if not can_run_models():
        raise TextModelUnavailable(
            f"The sentence model {name!r} needs the optional packages of driftmeans[text]."
        )
    # Imported late, since the packages behind it are optional.
    from driftmeans.features.text.sentence_model import load_model

    return load_model(name)
