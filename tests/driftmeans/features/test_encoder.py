import numpy as np
import polars as pl
import pytest
from pydantic import ValidationError

from driftmeans.errors import InvalidData
from driftmeans.features.encoder import Encoder
from tests.uploads import every_table_format, npy, prepared, read

TRAINING = "id;a;note;b;c\n01;1,5;x;1.000;red\n02;2,5;y;3.000;07\n"


def encode(encoder, source):
    return encoder.transform(read(source, training_layout=encoder.layout))


@pytest.fixture
def encoder():
    fitted = prepared(TRAINING, categorical=["c"], scale="none").encoder
    return Encoder.model_validate_json(fitted.model_dump_json())


@pytest.mark.parametrize(
    "options", [{}, {"scale": "robust"}, {"metric": "cosine"}, {"missing": "drop"}]
)
def test_training_rows_encode_to_the_same_bits_in_any_format_order_or_number(options):
    random = np.random.default_rng(0)
    frame = pl.DataFrame(random.normal(50, 9, (60, 20)).round(4)).with_columns(
        coded=pl.Series([-999, -999, *range(58)]), kind=pl.Series(["a", "b", None] * 20)
    )
    found = prepared(frame.write_csv(), categorical=["kind"], **options)
    shuffled = frame.select(reversed(frame.columns)).with_columns(extra=pl.lit("x"))
    for name, content in every_table_format(shuffled).items():
        assert encode(found.encoder, content).rows.tobytes() == found.rows.tobytes(), name
    singly = [encode(found.encoder, [row]).rows for row in frame.to_dicts()]
    assert np.vstack(singly).tobytes() == found.rows.tobytes()


@pytest.mark.parametrize(
    "source",
    [
        "a;b;c\n2;1.500;07\n",
        "2;1.500;07\n",
        "09;2;z;1.500;07\n",
        "C,B,A,other\n07,1500,2,1.2.3\n",
        {"a": 2, "b": 1500, "c": "07", "seed": 1, "orders": [{"a": 9}]},
        [{"c": "07", "b": "1.500", "a": "2"}],
        [[2, 1500, "07"]],
    ],
)
def test_one_row_is_read_the_way_the_training_file_was(encoder, source):
    assert encode(encoder, source).rows.tolist() == [[2, 1500, 1, 0]]


@pytest.mark.parametrize(
    ("training", "options", "new", "row"),
    [
        ("a;b\n1.5;2\n2.5;3\n", {}, "a;b\n1.234;2\n", [1.234, 2]),
        ("a;b\n1,234;2\n2,345;3\n", {"decimal": ","}, "a;b\n1,234;2\n", [1.234, 2]),
        ('a,b\n"1,234.5",2\n2,3\n', {}, 'a,b\n"1,234",2\n', [1234, 2]),
        ("a\n1,5\n2,5\n", {}, "3,5\n", [3.5]),
        ("a:b\n1:2\n3:4\n", {"delimiter": ":"}, "a:b\n5:6\n", [5, 6]),
        ("1,2\n3,4\n5,8\n", {"header": True}, "2,1\n6,5\n", [5, 6]),
        ("2021,2022\n3,4\n5,8\n", {}, "2022,2021\n6,5\n", [5, 6]),
        ("x,1,2\ny,3,4\n", {}, "z,5,6\n", [5, 6]),
        ("x,1,2\ny,3,4\n", {}, "5,6\n", [5, 6]),
        ("a,b\n1,2\n3,4\n", {"na_values": ["lost", "-1"]}, "a,b\nlost,5\n", [2, 5]),
        ("a,b\n1,2\n3,4\n", {"na_values": ["lost", "-1"]}, [[-1, 5]], [2, 5]),
        ("a,b\n1,2\n3,4\n", {}, npy(np.array([5.0, 6])), [5, 6]),
        ("я\n1\n2\n".encode("cp1251"), {"encoding": "cp1251"}, "я\n3\n".encode("cp1251"), [3]),
    ],
)
def test_what_training_settled_is_remembered(training, options, new, row):
    encoder = prepared(training, scale="none", **options).encoder
    assert encode(encoder, new).rows.tolist() == [row]


def test_gaps_are_filled_and_unseen_categories_tolerated(encoder):
    rows, kept = encode(encoder, "a,b,c\n,5,green\nNA,NA,NA\n1,1,\n")
    assert (rows.tolist(), kept.tolist()) == ([[2, 5, 0, 0], [1, 1, 0.5, 0.5]], [0, 2])


def test_ids_come_back_as_sent_if_they_were_sent(encoder):
    with_ids = read("c,id,a,b\nred,0042,1,1\n", training_layout=encoder.layout)
    assert encoder.ids(with_ids).to_list() == ["0042"]
    assert encoder.ids(read([[1, 1, "red"]], training_layout=encoder.layout)) is None


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ([{"a": 1, "c": "red"}], "needs 'b', but"),
        ("a,c\n1,red\n", "needs 'b', but"),
        ([[1, 2]], "has 2 columns.*needs 3"),
        ([{"a": "oops", "b": 1, "c": "red"}], "Row 1, column 'a' holds 'oops'"),
        ("a,b,c\n1,2,red\n1,inf,red\n", "Row 2, column 'b' holds an infinity"),
        ([{"a": 1e200, "b": 1, "c": "red"}], "overflow"),
    ],
)
def test_new_data_that_cannot_be_encoded_is_refused_with_the_cause(encoder, source, cause):
    with pytest.raises(InvalidData, match=cause):
        encode(encoder, source)


def test_a_model_fitted_to_refuse_gaps_refuses_them():
    encoder = prepared([[1, 2], [3, 4]], missing="error").encoder
    with pytest.raises(InvalidData, match="Row 2, column 'x1' is missing"):
        encode(encoder, [[1, 2], [None, 2]])


@pytest.mark.parametrize(
    ("column", "change"),
    [
        (0, {"divisor": 0}),
        (0, {"fill": float("nan")}),
        (0, {"curve": {"function": "log"}}),
        (0, {"floor": 2, "ceiling": 1}),
        (0, {"name": "b"}),
        (0, {"kind": "sound"}),
        (2, {"categories": ["red", "red"]}),
        (2, {"shares": []}),
        (2, {"shares": [1]}),
        (None, {"columns": ["a"]}),
        (None, {"layout": {"names": ["a"]}}),
    ],
)
def test_an_inconsistent_encoder_is_not_imported(encoder, column, change):
    document = encoder.model_dump()
    (document if column is None else document["inputs"][column]).update(change)
    with pytest.raises(ValidationError):
        Encoder.model_validate(document)
