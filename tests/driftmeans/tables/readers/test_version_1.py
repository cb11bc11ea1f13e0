"""A model of format 1 gets the rows and values from its own file that it was made with."""

from datetime import datetime

import pandas as pd

from driftmeans.tables.schema import Layout
from tests.uploads import columns, written


def as_trained(content, names, text=(), **layout):
    return columns(content, training_layout=Layout(names=names, text=list(text), **layout))


def test_only_a_last_total_is_left_out():
    assert as_trained("n,v\nTotal,3\na,1\nb,2\n", ["n", "v"], "n")["v"] == [3, 1, 2]
    assert as_trained("n,v\na,1\nb,2\nTotal,3\nSource: us\n", ["n", "v"], "n")["v"] == [1, 2]
    assert as_trained("n,v\na,1\nb,2\nSource: us\n", ["n", "v"], "n")["v"] == [1, 2, None]


def test_names_are_not_joined_or_decoded_anew():
    assert as_trained("id,Rate,\n,a,b\n7,1,2\n", ["x1", "a", "b"])["x1"] == [7]
    misread = "收入".encode("gbk").decode("cp1252")
    assert as_trained("收入\n1\n".encode("gbk"), [misread]) == {misread: [1]}


def test_values_keep_their_scale_and_categories_their_spelling():
    assert as_trained("n,v\na,2 million\nb,3 million\n", ["n", "v"], "n")["v"] == [2, 3]
    assert as_trained("n,v\na,2\nb,3+\n", ["n", "v"], "n")["v"] == ["2", "3+"]


def test_a_total_above_an_average_stays():
    assert as_trained("n,v\na,2\nb,6\nTotal,8\nAverage,4\n", ["n", "v"], "n")["v"] == [2, 6, 8, 4]


def test_a_date_that_names_a_column_keeps_its_time():
    workbook = written(pd.DataFrame({datetime(2024, 1, 1): [1], "v": [2]}).to_excel, index=False)
    names = ["2024-01-01 00:00:00", "v"]
    assert list(as_trained(workbook, names, sheet="Sheet1")) == names
