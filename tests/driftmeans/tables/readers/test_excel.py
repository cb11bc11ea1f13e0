import datetime as dt
import io

import pytest
import xlsxwriter

from driftmeans.errors import InvalidData, InvalidOption
from tests.uploads import columns, prepared, read, roles, warnings


def workbook(*, corner=(0, 0), chart=False, **sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(corner[0] + number, corner[1], row)
        if chart:
            plot = book.add_chart({"type": "line"})
            plot.add_series({"values": f"={name}!A1:A2"})
            book.add_chartsheet().set_chart(plot)
    return buffer.getvalue()


def test_cells_keep_every_digit_and_their_kind():
    rows = [
        ["id", "v", "typed", "day"],
        ["007", 0.1234567890123456, "1,5", dt.date(2024, 1, 2)],
        ["010", 1e-20, "2,25", dt.date(2024, 1, 3)],
        ["011", "#N/A", 1e12, None],
    ]
    assert columns(workbook(data=rows)) == {
        "id": ["007", "010", "011"],
        "v": [0.1234567890123456, 1e-20, None],
        "typed": [1.5, 2.25, 1e12],
        "day": [dt.date(2024, 1, 2), dt.date(2024, 1, 3), None],
    }


def test_a_true_number_is_never_taken_for_thousands():
    rows = [["true", "typed"], [2.125, "1.234,5"], [3.375, "2.125"]]
    assert columns(workbook(data=rows)) == {"true": [2.125, 3.375], "typed": [1234.5, 2125]}
    for mixed in (workbook(data=[["v"], [2.125], [3.375], ["1,5"]]), [[2.125], [3.375], ["1,5"]]):
        with pytest.raises(InvalidData, match="'1,5'"):
            prepared(mixed)


def test_the_table_is_found_among_titles_blanks_totals_and_notes():
    rows = [["Sales 2024"], [], ["name", 2023, 2024], ["a", 1, 2, None, "ask Ann"], []]
    rows += [["b", 3, 4], ["c", 5, 9], [None, None, None, None, "later"], ["Total", 9, 15]]
    content = workbook(data=rows, corner=(2, 1))
    assert list(roles(content).values()) == ["text", "feature", "feature", "empty", "note"]
    assert columns(content)["2024"] == [2, 4, 9]


def test_the_largest_table_is_read_and_named_unless_a_sheet_is_asked_for():
    sheets = {"notes": [["a"], [9]], "empty": [], "data": [["a", "b"], [1, 2], [3, 4]]}
    content = workbook(**sheets, chart=True)
    assert "'data'" in warnings(content)["sheet-chosen"]
    assert columns(content) == {"a": [1, 3], "b": [2, 4]}
    assert columns(content, sheet="notes") == {"a": [9]}
    with pytest.raises(InvalidOption, match="'notes', 'empty', 'data'"):
        read(content, sheet="other")
    with pytest.raises(InvalidData, match="'empty' is empty"):
        read(content, sheet="empty")


def test_a_long_page_of_prose_is_not_the_largest_table():
    content = workbook(notes=[["Some words"]] * 50, data=[["a", "b"], [1, 2], [3, 4]])
    assert read(content).layout.sheet == "data"


def formatted(code, *values):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "v")
        sheet.write_column(1, 0, values, book.add_format({"num_format": code}))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("code", "values", "shown"),
    [
        ("[h]:mm", [1.5, 0.25], ["36:00", "6:00"]),
        ("h:mm", [1.5, 0.25], ["36:00", "6:00"]),
        ("[h]:mm:ss", [1.5, 100], ["36:00:00", "2400:00:00"]),
        ("mm:ss", [270 / 86_400, 1500 / 86_400], ["04:30", "25:00"]),
        ("h:mm", [0.75, 0.375], ["18:00", "9:00"]),
        ("h:mm:ss", [0.75, 0], ["18:00:00", "0:00:00"]),
        ("00000", [42, 12345], ["00042", "12345"]),
    ],
)
def test_durations_times_and_codes_read_as_the_sheets_csv_does(code, values, shown):
    table, from_csv = read(formatted(code, *values)), read("\n".join(["v", *shown]))
    assert table.cells("v").to_list() == shown
    assert table.summary.columns[0].kind == from_csv.summary.columns[0].kind
    assert table.numbers.tolist() == from_csv.numbers.tolist()


def test_a_hidden_sheet_is_read_only_by_name():
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        book.add_worksheet("shown").write_column(0, 0, ["a", 1])
        lookup = book.add_worksheet("lookup")
        lookup.write_column(0, 0, ["b", 1, 2, 3])
        lookup.hide()
    assert columns(buffer.getvalue()) == {"a": [1]}
    assert columns(buffer.getvalue(), sheet="lookup") == {"b": [1, 2, 3]}
