import polars as pl

from driftmeans.tables.categories import MISSING, OTHER, categorise, category_codes


def test_a_value_has_one_name_whichever_format_spelled_it():
    found = categorise(pl.Series(["2.0", " 2", "2.50", "TRUE", "true", "10", "NA", None]), ["NA"])
    assert found.names == ["2", "10", "2.5", "true"]
    assert found.codes.tolist() == [0, 0, 2, 3, 3, 1, MISSING, MISSING]


def test_versions_that_differ_by_a_zero_stay_apart():
    names = categorise(pl.Series(["3.1", "3.10", "3.20"])).names
    assert names == ["3.1", "3.10", "3.2"]
    assert category_codes(pl.Series(["3.10", "3.20", "4"]), names).tolist() == [1, 2, OTHER]


def test_only_the_commonest_values_need_a_name():
    found = categorise(pl.Series([*"ccbbbad", None]), most=3)
    assert found.names == ["a", "b", "c"]
    assert found.codes.tolist() == [2, 2, 1, 1, 1, 0, OTHER, MISSING]
