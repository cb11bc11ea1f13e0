import numpy as np
import pytest
from sklearn import datasets

from tests.pipeline import NOISES, blobs, codes, grid, noise, run


def is_weak(rows, k, **options):
    return "weak-structure" in codes(run(rows, k=k, effort="fast", **options))


@pytest.mark.parametrize("kind", NOISES)
@pytest.mark.parametrize(("rows", "width", "k"), [(2_000, 5, 6), (600, 2, 2), (120, 300, 3)])
def test_a_given_k_that_slices_noise_is_weak(kind, rows, width, k):
    assert is_weak(noise(kind, rows, width, seed=1), k, scale="standard")


def test_categories_that_have_nothing_to_do_with_each_other_are_weak():
    answers = np.random.default_rng(0).integers(0, 4, (2_000, 6))
    assert is_weak(np.eye(4)[answers].reshape(2_000, -1), 4)


def test_flags_that_go_together_are_groups():
    rng = np.random.default_rng(0)
    flags = (np.arange(600) % 2)[:, None] ^ (rng.random((600, 12)) < 0.1)
    assert not is_weak(flags, 2)


@pytest.mark.parametrize(
    ("rows", "k"),
    [
        (datasets.load_iris().data, 3),
        (blobs([[0, 0], [4.5, 0]], 300), 2),
        (blobs(grid(3)), 5),
        (blobs(grid(100), 30), 100),
        (blobs(np.eye(4, 300) * 12, 100), 4),
        (blobs([[1e9, 0], [1e9 + 8, 0]]), 2),
        ([[0], [1], [10], [11]], 2),
        ([[1], [5], [9]] * 20, 3),
    ],
    ids=["iris", "touching", "k-too-large", "many", "wide", "far-from-0", "tiny", "duplicates"],
)
def test_real_groups_are_not_weak(rows, k):
    assert not is_weak(rows, k)


def test_weights_shape_the_density():
    line = np.linspace(-1, 1, 500)[:, None]
    assert is_weak(line, 2)
    assert not is_weak(line, 2, weights=(abs(abs(line[:, 0]) - 0.7) < 0.2).tolist())
