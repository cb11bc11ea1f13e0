"""A single column of free text, in which spaces and commas part no fields."""

import polars as pl
import pytest

from driftmeans.limits import Limits
from driftmeans.options import ReaderOptions
from driftmeans.tables.readers import read_data, read_table
from tests import uploads

TEXTS = [
    "my parcel is 3 days late",
    "charged twice, please refund 20 euros",
    "the app crashes; fix it",
    "where is order 1234",
    "cannot log in, reset fails, help 24",
    "you sent the wrong size 42",
]


def read(text):
    return read_table(text.encode(), ReaderOptions(), Limits())


@pytest.mark.parametrize(
    "texts", [TEXTS, [f'{text} "1" 2' for text in TEXTS], [*TEXTS[:2], None, *TEXTS[2:]]]
)
def test_each_cell_is_a_row_even_a_blank_one(texts):
    table = read(pl.DataFrame({"body": texts}).write_csv() + "\n\n")
    assert (table.names, table.text("body").to_list()) == (["body"], texts)


def test_lines_without_quotes():
    assert read("\n".join(["body", *TEXTS])).text("body").to_list() == TEXTS


def test_a_title_above_a_table_of_texts_is_still_a_title():
    rows = [f"{row}|{text}" for row, text in enumerate(TEXTS)]
    assert read("\n".join(["Tickets", "id|body", *rows])).names == ["id", "body"]


def test_a_json_list_of_texts():
    table = read_data([*TEXTS, None], ReaderOptions(), Limits())
    assert table.text(table.names[0]).to_list() == [*TEXTS, None]


def test_a_control_character_parts_no_fields():
    texts = [*TEXTS, "one \x1f two \x1f three"]
    assert read("\n".join(["body", *texts])).cells("body").to_list() == texts


def test_a_blank_line_among_short_new_texts_stays_a_row():
    layout = uploads.read("text\nI have lost my card\nWhere is my money now\n").layout
    assert uploads.read("text\nlost card\n\nok\n", training_layout=layout).rows == 3
