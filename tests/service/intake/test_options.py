import pytest
from pydantic import BaseModel

from driftmeans.errors import InvalidOption
from driftmeans.service.intake.options import JobFields, gather


def options(query=(), form=(), **json):
    return gather(JobFields, texts=[query, form], json=json.items()).model_dump(exclude_unset=True)


def test_the_three_sources_make_one_set():
    assert options([("k", "3"), ("ignore", "a"), ("ignore", "b")], [("wait", "1")], seed=4) == {
        "k": 3,
        "ignore": ["a", "b"],
        "wait": 1,
        "seed": 4,
    }


def test_the_same_value_may_be_given_twice():
    assert options([("beta", "1.50"), ("beta", "1.5")], beta=1.5) == {"beta": 1.5}


def test_blanks_say_nothing_but_can_empty_the_missing_values():
    assert options([("k", ""), ("features", ""), ("na_values", "")], seed=None) == {"na_values": []}


def test_json_may_give_a_list_as_one_value_and_a_code_as_a_number():
    assert options(ignore="a", na_values=[-200]) == {"ignore": ["a"], "na_values": ["-200"]}


class NewOptions(BaseModel):
    shares: dict[str, float] | None = None
    size: int | list[int] | None = None
    source: str | list[str] | None = None
    columns: list[str] | None = None
    points: list[list[float]] | None = None
    flag: bool = False


@pytest.mark.parametrize(
    ("name", "texts", "value"),
    [
        ("shares", ['{"a": 2}'], {"a": 2}),
        ("size", ["3"], 3),
        ("size", ["3", "4"], [3, 4]),
        ("size", ["[3]"], [3]),
        ("source", ["a"], "a"),
        ("source", ["a", "b"], ["a", "b"]),
        ("columns", ['["b", "a", 2020]'], ["b", "a", "2020"]),
        ("columns", ["[kg]", "{}"], ["[kg]", "{}"]),
        ("columns", ["[]"], []),
        ("points", [" [[1, 2]]"], [[1, 2]]),
        ("flag", ["true"], True),
    ],
)
def test_an_options_type_says_how_its_text_is_read(name, texts, value):
    from_text = gather(NewOptions, texts=[[(name, text) for text in texts]], json=[])
    assert getattr(from_text, name) == value
    assert gather(NewOptions, texts=[], json=[(name, value)]) == from_text


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"query": [("k", "2"), ("k", "3")]}, "`k` is given twice"),
        ({"query": [("k", "2")], "k": 3}, "`k` is given twice"),
        ({"query": [("ignore", "a")], "form": [("ignore", "b")]}, "`ignore` is given twice"),
        ({"particels": 3}, "Did you mean `particles`"),
        ({"n_clusters": 3}, "Did you mean `k`"),
        ({"query": [("sead", "")]}, "Did you mean `seed`"),
        ({"transform": "log"}, "Did you mean `scale`"),
        ({"thorough": True}, "Did you mean `effort=thorough`"),
        ({"label": "a"}, "Did you mean `label_column`"),
        ({"maxIter": 3}, "Did you mean `max_iter`"),
        ({"verbose": 1}, "here. /docs lists"),
        ({"form": [("weights", "[1, 2")]}, "`weights` must be JSON text"),
        ({"form": [("init_centroids", "1,2")]}, "`init_centroids` must be JSON text"),
        ({"k": True}, "k: Input should be a valid integer"),
        ({"k": 0}, "k: Input should be greater than or equal to 1, or it should be 'auto'"),
        ({"query": [("beta", "nan")]}, "beta: Input should be a finite number"),
        ({"weights": [1, -1]}, r"weights\[1\]: "),
        ({"k_min": 5, "k_max": 3}, r"^k_min \(5\) is above"),
    ],
)
def test_a_fault_is_named(given, said):
    with pytest.raises(InvalidOption, match=said):
        options(**given)
