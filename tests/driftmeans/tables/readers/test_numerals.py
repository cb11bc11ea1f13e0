import pytest

from driftmeans.errors import InvalidData, UnreadableFile
from tests.uploads import columns, prepared, read, roles, warnings


def sheet(*cells, delimiter=";"):
    return f"n{delimiter}v\n" + "".join(f'row{delimiter}"{cell}"\n' for cell in cells)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "12"], [1234.5, 12]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1,234,567", "1,000"], [1234567, 1000]),
        (["1.234.567", "1.000"], [1234567, 1000]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["0.125", "1.250"], [0.125, 1.25]),
        (["1 234,5", "1\u00a0000", "2\u202f000"], [1234.5, 1000, 2000]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["$1,200", "-$5", "$-6", "($7)"], [1200, -5, -6, -7]),
        (["12,5 €", "€ 3", "R$ 4,5", "5 EUR"], [12.5, 3, 4.5, 5]),
        (["12.5%", "3 %"], [12.5, 3]),
        (["−1.5", "(2)", "3-", "+4"], [-1.5, -2, -3, 4]),
        (["1,5E-3", ",5", " 7 "], [0.0015, 0.5, 7]),
        (["36 months", "60 months"], [36, 60]),
        (["1", "NA", "N/A", "?", "null", "#N/A", "-", " ", "NaN"], [1] + [None] * 8),
        (["TRUE", "false", ""], [1, 0, None]),
    ],
)
def test_spellings_of_numbers(cells, values):
    numbers = read(sheet(*cells)).numbers[:, 0].tolist()
    assert [None if number != number else number for number in numbers] == values


@pytest.mark.parametrize("cells", [["1,234", "5,678"], ["1.234", "987"]])
def test_a_truly_ambiguous_column_names_the_option_that_settles_it(cells):
    with pytest.raises(UnreadableFile, match=r"'v'.*ambiguous.*`decimal`"):
        read(sheet(*cells))
    firsts = {columns(sheet(*cells), decimal=mark)["v"][0] for mark in ".,"}
    assert firsts == {1234, 1.234}


def test_other_columns_settle_an_ambiguous_one():
    assert columns("a;b\n1.234;0,5\n")["a"] == [1234]
    assert columns("a;b\n1.234;0.5\n")["a"] == [1.234]
    assert columns('a,b\n"1,234","0,5"\n')["a"] == [1.234]


def test_commas_that_look_like_thousands_among_decimal_commas_are_not_guessed():
    with pytest.raises(UnreadableFile, match="ambiguous"):
        read("a;b\n987;0,5\n" + "1,360;2,5\n" * 5)


def test_commas_in_a_comma_file_are_thousands_and_the_caller_is_told():
    text = sheet("52,340", "61,275", delimiter=",")
    assert columns(text)["v"] == [52340, 61275]
    assert "decimal=," in warnings(text)["thousands-separator"]


@pytest.mark.parametrize("odd", ["2,5", "1.2.3", "about 3", "<5", "12 kg", "(3", "1,23,4"])
def test_a_cell_that_breaks_its_columns_pattern_is_an_error(odd):
    with pytest.raises(InvalidData, match=r"Row 3 .*not a number"):
        prepared(sheet("1.5", "2.25", odd))


def test_a_column_is_numeric_even_if_one_word_fills_most_of_it():
    with pytest.raises(InvalidData, match="'unknown'"):
        prepared(sheet("1.5", *["unknown"] * 9, "2.5", "4"))


def test_codes_that_mix_digits_and_letters_are_text_and_the_caller_is_told():
    text = "berth,fare\n" + "".join(f"{'PC ' * (n % 3 == 0)}{n},{n % 5}\n" for n in range(60))
    assert roles(text)["berth"] == "text"
    assert "'PC 0'" in warnings(text)["mixed-column"]
