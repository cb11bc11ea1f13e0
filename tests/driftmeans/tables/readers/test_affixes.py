"""Amounts, units, flags and durations."""

import numpy as np
import pytest

from tests.uploads import read

GAP = np.nan


def column(*cells, name="v", **options):
    rows = "".join(f'r,"{cell}"\n' for cell in cells)
    return read(f"n,{name}\n{rows}", **options)


def assert_reads(table, values):
    assert not table.strays
    np.testing.assert_allclose(table.numbers[:, 0], values, rtol=1e-15)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["€1.5M", "€565K", "€0", "€1.1M"], [1.5e6, 565e3, 0, 1.1e6]),
        (["£5m", "£1.2bn", "(£3k)", "-£2m"], [5e6, 1.2e9, -3e3, -2e6]),
        (["$2.5 million", "$1 billion", "$900"], [2.5e6, 1e9, 900]),
        (["1,5 Mio. €", "2 Mrd. €", "300 Tsd. €"], [1.5e6, 2e9, 3e5]),
        (["1.2K", "3M", "87"], [1200, 3e6, 87]),
        (["1.5m", "200k"], [1.5e6, 2e5]),
        (["3.5万", "2亿", "800元", "¥1.2万"], [35e3, 2e8, 800, 12e3]),
        (["₹5 Lakh", "₹1.2 Cr", "Rs.500"], [5e5, 1.2e7, 500]),
        (["12,5 млн руб.", "300 тыс. руб."], [12.5e6, 3e5]),
        (["CHF 1'200.-", "CHF 5.50"], [1200, 5.5]),
        (["１２．５", "3", "－４", "٤٢"], [12.5, 3, -4, 42]),
        (["170cm", "182cm", "1.9m"], [170, 182, 190]),
        (["5 m", "7 m"], [5, 7]),
        (["5'7", "6' 2''", "5 ft 9 in"], [67, 74, 69]),
        (["2h30", "1:05 h"], [9000, 3900]),
        (["300 K", "280 K"], [300, 280]),
        (["2 kg", "500 g", "3 kg", "0"], [2, 0.5, 3, 0]),
        (["512 GB", "1 TB", "256 GB"], [512, 1000, 256]),
        (["1 year", "2 years", "3 years", "6 months"], [1, 2, 3, 0.5]),
        (["1 room", "3 rooms"], [1, 3]),
        (["50 m²", "75.5 m²"], [50, 75.5]),
        (["50 m2", "75 m2"], [50, 75]),
        (["21.5°C", "-3 °C"], [21.5, -3]),
        (["10 p", ": ", "12 bep", ": c", "7", "8 d", "9 s"], [10, GAP, 12, GAP, 7, 8, 9]),
        (["10 (e)", "11[p]", "12*", "13†", "3+", "14 E"], [10, 11, 12, 13, 3, 14]),
        (["1", "2", "x", "...", "[c]", "(D)", "n.d.", "…"], [1, 2, *[GAP] * 6]),
        (["I hate it!-5", "-2", "+3", "I love it!+5"], [-5, -2, 3, 5]),
        (["1 - Not at all", "2", "4", "Very much (5)"], [1, 2, 4, 5]),
        (["2:10:00", "0:59:30.5", "DNF"], [7800, 3570.5, GAP]),
        (["36:00", "7:30"], [2160, 450]),
        (["59:30", "1:02:10"], [3570, 3730]),
        (["0 days 01:30:00", "2 days 00:00:01", "1 day, 1:00:00"], [5400, 172801, 90000]),
        (["1h 30m", "45m", "2h", "1 hr 5 min"], [5400, 2700, 7200, 3900]),
        (["PT1H30M", "PT15S", "P1DT1H"], [5400, 15, 90000]),
    ],
    ids=str,
)
def test_spellings_of_amounts(cells, values):
    assert_reads(column(*cells), values)


@pytest.mark.parametrize(
    "cells",
    [
        ["12A", "14B", "3K", "9C"],
        ["4K", "HD", "8K"],
        ["12 Main", "5 Oak", "12 Main"],
        ["18-24", "25-34"],
        ["1st", "2nd"],
        ["x", "", "x"],
        ["1", "1,2", "1,3,4"],
        ["1, 2", "3"],
        ["1;2", "3;4;5"],
        ["1 - North", "2 - South"],
        ["5 kg", "3 km"],
    ],
    ids=str,
)
def test_text_with_digits_in_it_stays_text(cells):
    assert column(*cells).summary.columns[1].kind == "text"


def test_two_ticked_boxes_are_no_fraction_beside_decimal_points():
    assert read('hours,boxes\n2.5,"1,2"\n1.5,3\n').layout.text == ["boxes"]


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("time", ["09:30:00", "14:15:00"], "date"),
        ("start", ["5:30", "6:15"], "date"),
        ("time", ["2:30 PM", "3:15 PM"], "date"),
        ("time", ["2:30:00", "3:15:00"], "number"),
        ("call duration", ["09:30", "14:15"], "number"),
    ],
)
def test_a_time_of_day_is_told_from_a_duration(name, cells, kind):
    assert column(*cells, name=name).summary.columns[1].kind == kind


@pytest.mark.parametrize(
    ("trained", "new", "value"),
    [
        (["2 kg", "3 kg"], "500 g", 0.5),
        (["1.5 M", "200 K", "5"], "2 M", 2e6),
        (["5 m", "7 m"], "2 m", 2),
        (["1h 30m", "2h"], "45m", 2700),
        (["2:10:00", "25:00:00"], "12:00:00", 43200),
    ],
)
def test_a_new_row_is_read_in_the_unit_of_the_training_data(trained, new, value):
    assert_reads(column(new, training_layout=column(*trained).layout), [value])


def test_a_unit_that_does_not_convert_is_an_error_in_predict():
    assert column("2 km", training_layout=column("2 kg").layout).strays["v"].value == "2 km"


@pytest.mark.parametrize(
    ("cells", "code"),
    [
        (["$5", "€6"], "mixed-currencies"),
        (["5 p", "6"], "flags-dropped"),
        (["5 kg", "6 g"], "units-converted"),
    ],
)
def test_what_was_dropped_or_converted_is_said(cells, code):
    assert [notice.code for notice in column(*cells).notices] == [code]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ([" $1,200.00 ", " $(200.00)", " $-   "], [1200, -200, 0]),
        (["1,200.00 CR", "200.00 DR"], [1200, -200]),
        (["▲ 0.8", "△1.4", "0.2"], [-0.8, -1.4, 0.2]),
        (["%12,5", "%10"], [12.5, 10]),
        (["1.5D+03", "2.5D-01"], [1500, 0.25]),
        (["1,200[1]", "800", "7.5[note 2]"], [1200, 800, 7.5]),
        (["12,5 1)", "20,5", "6,0²⁾"], [12.5, 20.5, 6]),
        (["1 year", "3 years", "10+ years"], [1, 3, 10]),
        (["1,200 sq ft", "800 sq ft"], [1200, 800]),
        (["$1,200/mo", "$800/mo"], [1200, 800]),
        (["Not at all\n1", "2", "Very likely 5", "4（满意）"], [1, 2, 5, 4]),
        (["0", "1", "2", "5 or more"], [0, 1, 2, 5]),
        (["Rp 15.000", "Rp 25.000"], [15000, 25000]),
        (["1-02:00:00", "01:00:00"], [93600, 3600]),
    ],
)
def test_the_spellings_of_ledgers_offices_and_listings(cells, values):
    assert read([{"v": cell} for cell in cells]).numbers[:, 0].tolist() == values


@pytest.mark.parametrize(
    "cells",
    [
        ["1.200,00 H", "200,00 S", "500,00 H"],
        ["$900/mo", "$9,000/yr"],
        ["1", "2", "3", "1;2", "2|4"],
        ["10.1.1.1", "192.168.100.200", "172.160.100.100"],
        ["01001", "01002", "75056", "2A004"],
    ],
)
def test_cells_that_are_no_one_measure_stay_text(cells):
    assert read([{"v": cell} for cell in cells]).layout.text == ["v"]


def test_long_times_beside_runners_are_durations():
    assert read("runner,time\na,9:10:00\nb,15:30:00\n").numbers[:, 0].tolist() == [33000, 55800]
