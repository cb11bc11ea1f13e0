import numpy as np
import pytest

from driftmeans.tables.echo import echoed_options
from tests.uploads import prepared, read, records

SCALE = [1, 2, 3, 4, 5] * 3


@pytest.mark.parametrize(
    "data",
    [
        records(a=[*SCALE, -9999999, -9999999]),
        records(a=[*SCALE, 99, 98], score=range(85, 102)),
        records(a=range(6), region=["NA", "EU", "APAC"] * 2),
        records(a=range(6), sign=["-", "+", "None"] * 2),
        'a,b\n1.5,"2,5"\n3.5,"4,25"\n9,"7,5"\n',
    ],
)
def test_the_echoed_options_give_the_same_rows(data):
    echo = echoed_options(read(data).summary)
    assert np.array_equal(prepared(data, **echo).rows, prepared(data).rows)


def test_an_inferred_code_is_echoed_with_every_digit():
    summary = read(records(a=[*SCALE, -9999999, -9999999])).summary
    assert echoed_options(summary)["na_values"][-1] == "-9999999"
