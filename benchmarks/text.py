"""Clustering text: its quality, its speed beside the usual scripts, and how it grows.

    python -m benchmarks.text FOLDER [--only quality speed model growth]

FOLDER holds CSV files with the columns `text` and `label`. `model` needs the extra `text`, and
downloads all-MiniLM-L6-v2.
"""

import argparse
import io
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_mutual_info_score
from sklearn.preprocessing import normalize

from benchmarks.cases import print_header, print_row
from benchmarks.harness import Service
from driftmeans.features.text import offered

MINILM = "Xenova/all-MiniLM-L6-v2"
Sets = dict[str, pl.DataFrame]


@contextmanager
def start(models: str = "words") -> Iterator[Service]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Service(Path(folder), settings={"text_models": models}) as service,
    ):
        yield service


def csv(texts: pl.Series) -> bytes:
    return texts.to_frame("text").write_csv().encode()


def ours(service: Service, content: bytes, k: int, seed: int = 0) -> np.ndarray:
    """From the upload to the labels."""
    job = service.run(files={"file": ("texts.csv", content)}, data={"k": k, "seed": seed})
    return np.array(service.client.get(f"/v1/jobs/{job['id']}/labels").json()["labels"])


def usual(content: bytes, k: int, seed: int = 0) -> np.ndarray:
    texts = pl.read_csv(io.BytesIO(content))["text"].to_list()
    counts = TfidfVectorizer(stop_words="english", sublinear_tf=True, min_df=2).fit_transform(texts)
    vectors = normalize(TruncatedSVD(100, random_state=seed).fit_transform(counts))
    return KMeans(k, n_init=10, random_state=seed).fit_predict(vectors)


def timed(run: Callable[..., object], *arguments: object) -> tuple[float, object]:
    started = time.perf_counter()
    result = run(*arguments)
    return time.perf_counter() - started, result


def many_texts(frame: pl.DataFrame, count: int) -> pl.Series:
    """Different texts: the first half of one, and the second half of another of its class."""
    rng, words = np.random.default_rng(0), frame["text"].str.split(" ").to_list()
    classes = frame.with_row_index().group_by("label", maintain_order=True).agg("index")["index"]
    pairs = [rng.choice(rows, (count // len(classes) + 1, 2)) for rows in classes.to_list()]
    return pl.Series(
        " ".join([*words[a][: len(words[a]) // 2], *words[b][len(words[b]) // 2 :], f"#{row}"])
        for row, (a, b) in enumerate(rng.permutation(np.vstack(pairs))[:count])
    )


def quality(sets: Sets) -> None:
    print_header("AMI, mean of 3 seeds", "Texts", "k", "scikit-learn", "`words`")
    scores = []
    with start() as service:
        for name, frame in sets.items():
            content, k = csv(frame["text"]), frame["label"].n_unique()
            runs = [(usual(content, k, seed), ours(service, content, k, seed)) for seed in range(3)]
            scored = [[adjusted_mutual_info_score(frame["label"], x) for x in run] for run in runs]
            scores.append(np.mean(scored, axis=0))
            print_row(name, f"{len(frame):,}", k, *(f"{score:.3f}" for score in scores[-1]))
    print_row("Mean", "", "", *(f"{score:.3f}" for score in np.mean(scores, axis=0)))


def speed(sets: Sets) -> None:
    print_header("100,000 texts made from", "k", "scikit-learn, s", "`words`, s", "Ratio")
    with start() as service:
        for name, frame in sets.items():
            content, k = csv(many_texts(frame, 100_000)), frame["label"].n_unique()
            theirs, mine = timed(usual, content, k)[0], timed(ours, service, content, k)[0]
            print_row(name, k, f"{theirs:.1f}", f"{mine:.1f}", f"{mine / theirs:.2f}")


def bare_loop() -> Callable[[list[str]], None]:
    """The same graph on all cores, in batches of 32 that are sorted by length."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    session = onnxruntime.InferenceSession(hf_hub_download(MINILM, "onnx/model_quantized.onnx"))
    tokenizer = Tokenizer.from_file(hf_hub_download(MINILM, "tokenizer.json")).compile()

    def embed(texts: list[str]) -> None:
        tokens = sorted((e.ids for e in tokenizer.encode_batch(texts, padding=None)), key=len)
        for first in range(0, len(tokens), 32):
            batch = tokens[first : first + 32]
            ids = np.array([row + [0] * (len(batch[-1]) - len(row)) for row in batch])
            mask = (ids > 0).astype(np.int64)
            given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
            normalize(np.einsum("itd,it->id", session.run(None, given)[0], mask.astype("f")))

    return embed


def model(sets: Sets) -> None:
    """A worker's first job also loads the model, which neither loop's time includes."""
    print_header(
        *("MiniLM", "AMI", "Bare loop, s", "Our loop, s", "Ratio"),
        *("Upload to labels, s", "Ratio", "The same, first run, s"),
    )
    offered.offer([MINILM])
    embed, loaded, scores = bare_loop(), offered.load(MINILM), []
    with start(MINILM) as service:
        for name, frame in sets.items():
            job = (service, csv(frame["text"]), frame["label"].n_unique())
            first, (whole, labels) = timed(ours, *job)[0], timed(ours, *job)
            loop = timed(loaded.embed, frame["text"], lambda fraction: None)[0]
            bare = timed(embed, frame["text"].to_list())[0]
            scores.append(adjusted_mutual_info_score(frame["label"], labels))
            figures = (bare, loop, loop / bare, whole, whole / bare, first)
            print_row(name, f"{scores[-1]:.3f}", *(f"{figure:.2f}" for figure in figures))
    print_row("Mean", f"{np.mean(scores):.3f}", *[""] * 6)


def growth(sets: Sets) -> None:
    print_header("`words`, k=20", "Texts", "Seconds", "Peak above idle, MB", left=1)
    for name, frame in sets.items():
        for count in (20_000, 200_000):
            content = csv(many_texts(frame, count))
            with start() as service, memory_samples(service) as samples:
                seconds = timed(ours, service, content, 20)[0]
            print_row(name, f"{count:,}", f"{seconds:.1f}", (max(samples) - samples[0]) >> 20)


@contextmanager
def memory_samples(service: Service) -> Iterator[list[int]]:
    """The resident bytes of all the service's processes, every 20 ms."""
    processes, done = service.children(), threading.Event()
    samples = [sum(process.memory_info().rss for process in processes)]

    def watch() -> None:
        while not done.wait(0.02):
            samples.append(sum(process.memory_info().rss for process in processes))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield samples
    finally:
        done.set()
        watcher.join()


def main() -> None:
    parts = {part.__name__: part for part in (quality, speed, model, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    sets = {path.stem: pl.read_csv(path) for path in sorted(arguments.folder.glob("*.csv"))}
    for name in arguments.only:
        parts[name](sets)


if __name__ == "__main__":
    main()
