import datetime as dt

import numpy as np
import pytest

from driftmeans.errors import InvalidData
from driftmeans.tables.dates import check_dates
from tests.uploads import read

DAY = (dt.date(2024, 3, 15) - dt.date(1970, 1, 1)).days


def column(*cells, **options):
    return read([{"when": cell, "n": 1} for cell in cells], **options)


@pytest.mark.parametrize(
    ("cell", "days"),
    [
        *((cell, 0) for cell in ("2024-03-15", "2024/3/15", "2024.03.15", "2024年3月15日")),
        *((cell, 0) for cell in ("15/03/2024", "3/15/24", "15-03-2024", "15. 3. 2024")),
        *((cell, 0) for cell in ("15 Mar 2024", "15-MAR-24", "15MAR2024", "15. März 2024")),
        *((cell, 0) for cell in ("March 15th, 2024", "Fri, 15 Mar 2024", "15 de marzo de 2024")),
        *((cell, -14) for cell in ("2024-03", "2024M03", "03/2024", "March 2024", "Mar-24")),
        *((cell, -74) for cell in ("2024-Q1", "Q1 2024")),
        ("2024-03-15T18:00:00Z", 0.75),
        ("2024-03-15 18:00:00.000+06:00", 0.5),
        ("2024-03-15T06:30-0530", 0.5),
        ("3/15/2024 6:00 PM", 0.75),
        ("3/15/2024 12:00:00 am", 0),
        ("6:00 PM", 0.75 - DAY),
    ],
)
def test_spellings_of_dates(cell, days):
    table = column(cell, "NA", f" {cell} ")
    assert table.summary.columns[0].kind == "date"
    np.testing.assert_array_equal(table.days("when"), [DAY + days, np.nan, DAY + days])


def test_one_late_date_shows_the_order_of_all():
    assert column(*["01/03/2024"] * 500, "15/03/2024").days("when")[0] == DAY - 14
    assert column(*["03/01/2024"] * 500, "03/15/2024").days("when")[0] == DAY - 14


def test_an_ambiguous_column_is_refused_until_an_option_or_a_model_settles_it():
    table = column("03/03/2024", "01/03/2024")
    for use in (lambda: table.days("when"), lambda: check_dates(table.summary.columns[0])):
        with pytest.raises(InvalidData, match=r"Row 2.*ambiguous.*day_first"):
            use()
    assert column("01/03/2024", day_first=True).days("when") == DAY - 14
    assert table.days("when", column("15/03/2024").layout)[1] == DAY - 14


def test_new_data_is_read_in_the_order_of_the_training_data():
    trained = column("03/15/2024").layout
    assert column("03/01/2024", training_layout=trained).days("when") == DAY - 14
    with pytest.raises(InvalidData, match=r"month first.*day_first=true"):
        column("15/03/2024", training_layout=trained).days("when")


@pytest.mark.parametrize("cell", ["soon", "2024-02-30"])
def test_a_cell_that_is_no_date_is_named(cell):
    with pytest.raises(InvalidData, match=f"Row 3.*'{cell}', which is not a date"):
        column("2024-03-15", "2024-03-16", cell).days("when")
