"""One random table, saved in many ways and at several sizes, is always read as the same table."""

import csv
import datetime as dt
import io
import random

import numpy as np
import pytest
import xlsxwriter

from driftmeans.errors import UnreadableFile
from driftmeans.options import ReaderOptions
from driftmeans.tables.echo import echoed_options
from driftmeans.tables.readers import fields
from tests.uploads import read

NAMES = ["shop", "sales", "share", "weight", "lap", "opened", "rating"]


def truth(chance, rows):
    return [
        {
            "shop": chance.choice(["Köln", 'the "big" one', "a, b; c", "two\nlines", "plain"]),
            "sales": chance.randrange(1, 10**5) * 100,
            "share": chance.randrange(1, 1000) / 10,
            "weight": chance.randrange(1, 400) / 4,
            "lap": chance.randrange(60, 10**5),
            "opened": dt.date(2020, 1, 25) + dt.timedelta(chance.randrange(900) * bool(row)),
            "rating": None if row == rows - 2 else chance.randrange(1, 6),
        }
        for row in range(rows)
    ]


def with_surroundings(rows, table, chance):
    """Titles, more header rows, a total and notes."""
    questions = [f"What about the {name}?" for name in NAMES]
    total = ["Total", sum(row["sales"] for row in table), *[""] * 5]
    above = chance.choice([[], [["Shops 2024"], []], [["Exported by:", "Ann"], []]])
    below = chance.choice([[], [["Source: our tills"]], [[], ["Notes"], ["* provisional"]]])
    body = chance.choice([rows, [*rows, total], [total, *rows]])
    return [*above, NAMES, *chance.choice([[], [questions]]), *body, *below]


def as_csv(table, chance):
    pick = chance.choice
    marks = pick([{}, str.maketrans(".,", ",.")])
    sales = pick(["{}".format, "{:,} €".format, "${:,}.00".format, lambda v: f"€{v / 1e3:g}K"])
    share = pick(["{}%".format, "{} %".format, "{:.2f}".format, lambda v: f"{v}{pick(['', ' p'])}"])
    weight = pick(["{}".format, "{:.2f} kg".format, "{:.4e}".format])
    lap = pick(["{0}:{1:02}:{2:02}", "{0}h {1}m {2}s", "PT{0}H{1}M{2}S"])
    opened = pick(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y"])
    gap = pick(["", "NA", ":", "..", "x", "#N/A"])
    rows = [
        [
            row["shop"],
            sales(row["sales"]).translate(marks),
            share(row["share"]).translate(marks),
            weight(row["weight"]).translate(marks),
            lap.format(row["lap"] // 3600, row["lap"] // 60 % 60, row["lap"] % 60),
            row["opened"].strftime(opened),
            row["rating"] or gap,
        ]
        for row in table
    ]
    text = io.StringIO()
    quoting = pick([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
    writer = csv.writer(
        text, delimiter=pick(",;\t|"), lineterminator=pick(["\n", "\r\n"]), quoting=quoting
    )
    writer.writerows(with_surroundings(rows, table, chance))
    return text.getvalue().encode(pick(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))


def as_xlsx(table, chance):
    rows = [
        list((row | {"share": row["share"] / 100, "lap": row["lap"] / 86_400}).values())
        for row in table
    ]
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        codes = ["@", "#,##0 €", "0.0%", "0.00", "[h]:mm:ss", "dd/mm/yyyy", "0"]
        formats = [book.add_format({"num_format": code}) for code in codes]
        sheet, top, left = book.add_worksheet(), chance.randrange(3), chance.randrange(3)
        for number, cells in enumerate(with_surroundings(rows, table, chance)):
            for place, cell in enumerate(cells):
                sheet.write(top + number, left + place, cell, formats[place])
    return buffer.getvalue()


def assert_is(found, table):
    assert (found.names, found.strays) == (NAMES, {})
    assert found.cells("shop").to_list() == [row["shop"] for row in table]
    expected = [[row[name] for name in found.numeric] for row in table]
    assert found.numeric == ["sales", "share", "weight", "lap", "rating"]
    np.testing.assert_array_equal(found.numbers, np.array(expected, float))
    days = [(row["opened"] - dt.date(1970, 1, 1)).days for row in table]
    assert found.days("opened").tolist() == days


@pytest.mark.parametrize("seed", range(48))
def test_every_spelling_gives_the_table_and_so_do_predict_and_the_echoed_options(seed):
    chance = random.Random(seed)
    table = truth(chance, 2500 if seed % 7 == 0 else chance.randrange(8, 40))
    content = (as_xlsx if seed % 8 == 0 else as_csv)(table, chance)
    found = read(content)
    assert_is(found, table)
    assert_is(read(content, training_layout=found.layout), table)
    echo = echoed_options(found.summary)
    assert echo.keys() == ReaderOptions.model_fields.keys()
    assert_is(read(content, **echo), table)


@pytest.mark.parametrize("seed", range(60))
def test_numbers_that_polars_parses_while_reading_are_those_of_the_text(seed, monkeypatch):
    chance = random.Random(seed)
    pools = [["1", "20", "-3"], ["1.5", "2", "0.125"], ["1,5", "2"], ["1.250", "7"], ["NA", "2.5"]]
    late = ["007", "1.234", "1,234", "2.5", "NA", "oops", "", " ", "9" * 18, "1e3", "+4", "nan"]
    columns = chance.choices(pools, k=3)
    rows = [[chance.choice(pool) for pool in columns] for _ in range(40)]
    rows[chance.randrange(25, 39)][chance.randrange(3)] = chance.choice(late)
    text = "a\tb\tc\n" + "".join("\t".join(row) + "\n" for row in rows)

    def outcome():
        try:
            table = read(text)
        except UnreadableFile as error:
            return str(error)
        return table.summary, [table.cells(name).cast(str).to_list() for name in table.names]

    quick = outcome()
    monkeypatch.setattr(fields, "_read_typed", lambda *_: None)
    assert outcome() == quick
