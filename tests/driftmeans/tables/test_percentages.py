import io

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from driftmeans.tables.percentages import match_percentages
from tests.uploads import read, written

PERCENTS = [7, 12.5, 33, 2.125]


def workbook(code):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "share")
        sheet.write_column(1, 0, np.divide(PERCENTS, 100), book.add_format({"num_format": code}))
    return buffer.getvalue()


FILES = {
    "percent csv": "share\n" + "".join(f"{value}%\n" for value in PERCENTS),
    "percent xlsx": workbook("0.0%"),
    "plain csv": "share\n" + "".join(f"{value}\n" for value in PERCENTS),
    "fraction csv": "share\n" + "".join(f"{value / 100}\n" for value in PERCENTS),
    "fraction xlsx": workbook('0.00" %"'),
}


def predicted(content, layout, mean):
    table = read(content, training_layout=layout)
    return match_percentages(table, layout, {"share": mean}).numbers[:, 0]


def test_a_cell_formatted_as_a_percentage_reads_as_its_csv_does():
    assert read(FILES["percent xlsx"]).numbers[:, 0].tolist() == PERCENTS


@pytest.mark.parametrize("trained", FILES)
@pytest.mark.parametrize("new", ["percent csv", "percent xlsx"])
def test_new_percentages_come_on_the_scale_of_the_training_data(trained, new):
    table = read(FILES[trained])
    expected = table.numbers[:, 0]
    assert predicted(FILES[new], table.layout, expected.mean()) == pytest.approx(expected)


def test_fractions_in_a_workbook_are_percentages_for_a_model_that_had_them():
    layout = read(FILES["percent csv"]).layout
    assert predicted(FILES["fraction xlsx"], layout, 13) == pytest.approx(PERCENTS)


@pytest.mark.parametrize(("trained", "scale"), [("percent csv", 1), ("percent xlsx", 0.01)])
@pytest.mark.parametrize("new", ["percent csv", "percent xlsx"])
def test_a_model_of_format_1_keeps_the_scale_that_it_was_made_with(trained, scale, new):
    layout = read(FILES[trained]).layout.model_copy(update={"version": 1, "percent": []})
    expected = np.multiply(PERCENTS, scale)
    assert predicted(FILES[new], layout, expected.mean()) == pytest.approx(expected)


def test_a_model_of_format_1_keeps_percentages_that_its_workbook_held_as_text():
    content = written(pl.DataFrame({"share": [f"{value}%" for value in PERCENTS]}).write_excel)
    layout = read(content).layout.model_copy(update={"version": 1, "percent": []})
    assert predicted(content, layout, 13) == pytest.approx(PERCENTS)
