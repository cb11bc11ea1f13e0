import csv
import io
import random

import pytest

from driftmeans.errors import InvalidData, InvalidOption, UnreadableFile
from tests.uploads import columns, prepared, read, roles, warnings

CLEAN = "name,x,y\nAnn Lee,1.5,10\nBjörn,2.25,-20\nZoë,3,30\n"
EXPECTED = {"name": ["Ann Lee", "Björn", "Zoë"], "x": [1.5, 2.25, 3], "y": [10, -20, 30]}


@pytest.mark.parametrize(
    "text",
    [
        *(CLEAN.replace(",", delimiter) for delimiter in (";", "\t", "|", ", ", "   ", "\t\t")),
        *(CLEAN.replace("\n", ending) for ending in ("\r\n", "\r", "\r\r\n", "\n\n", "\n,,\n")),
        *(
            CLEAN.encode(encoding)
            for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
        ),
        CLEAN.strip(),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        'name,x,y\nAnn Lee,"1,5",10\nBjörn,"2,25",-20\nZoë,3,30\n',
        '"name", "x", "y"\n"Ann Lee", "1.5", "10"\n"Björn", "2.25", "-20"\n"Zoë", "3", "30"\n',
        'name x y\n"Ann Lee" 1.5 10\nBjörn 2.25 -20\nZoë 3 30\n',
        "name\t\tx\ty\nAnn Lee\t1.5\t10\nBjörn\t\t2.25\t-20\nZoë\t\t3\t\t30\n",
        "  name       x     y\n  Ann Lee  1,5    10\n  Björn    2,25  -20\n  Zoë      3      30\n",
        "Quarterly report\n" + CLEAN,
        "Quarterly report,,\n,,\n" + CLEAN,
        "Sales, north, 2024\n\n" + CLEAN,
        "# Exported: 2024-01-02\n# Source: till 3\n" + CLEAN,
        "Exported by:,Ann\nRows:,3\n\n" + CLEAN,
        "Who,Values,\n" + CLEAN,
        "# " + CLEAN,
        f"```csv\n{CLEAN}```\n",
        CLEAN.replace("y\n", "y\n,kg,-\n"),
        CLEAN + "Total,6.75,20\n",
        CLEAN + "\nSource: our own tills\n",
        CLEAN + "   \n",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(text):
    assert columns(text) == EXPECTED


@pytest.mark.parametrize("rows", [5, 4000])
@pytest.mark.parametrize("seed", range(25))
def test_any_mix_of_habits_gives_the_same_numbers(seed, rows):
    pick = random.Random(seed).choice
    delimiter, mark, gap = pick(",;\t|"), pick(".,"), pick(["", "NA", "?", "#N/A", "null"])
    amounts = [pick(range(-(10**7), 10**7)) / 100 for _ in range(rows)]
    amounts[-2] = None
    style = pick(["{:.2f}", "{:,.2f}", "{:.2f} €", "{:.2f}%"])
    marks = str.maketrans(".,", ",.") if mark == "," else {}
    notes = [pick(["a, b", "c; d", "1.5 m|x", 'say "hi"', "NA"]) for _ in range(rows)]
    text = io.StringIO()
    writer = csv.writer(
        text,
        delimiter=delimiter,
        lineterminator=pick(["\n", "\r\n", "\r"]),
        quoting=pick([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
    )
    writer.writerows(pick([[], [["Ledger 2024"], []]]))
    writer.writerow(["code", "amount", "note", "count"])
    for row, (amount, note) in enumerate(zip(amounts, notes, strict=True)):
        spelled = gap if amount is None else style.format(amount).translate(marks)
        writer.writerow([f"{row:05}", spelled, note, row % 7])
    assert columns(text.getvalue().encode(pick(["utf-8", "utf-16", "cp1252"]))) == {
        "code": [f"{row:05}" for row in range(rows)],
        "amount": amounts,
        "note": notes,
        "count": [row % 7 for row in range(rows)],
    }


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("1,2\n3,4\n", ["x1", "x2"], 2),
        ("0,1,2\n5,3,9\n", ["x1", "x2", "x3"], 2),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", ["x1", "x2", "x3"], 2),
        ("D-1/3/90,?,7.8\nD-2/3/90,3.0,7.7\n", ["x1", "x2", "x3"], 2),
        ("D-1,?,?\nD-2,3.0,7.7\nD-3,2,1\n", ["x1", "x2", "x3"], 3),
        ("1990,1995\n1985,2001\n", ["x1", "x2"], 2),
        ("Ann,1999\nBob,1700\n", ["x1", "x2"], 2),
        ("1.0e+00 2.0e+00\n3.0e+00 4.0e+00\n", ["x1", "x2"], 2),
        ("# a b\n1 2\n3 4\n", ["a", "b"], 2),
        ("country,2021,2022\nPeru,1.5,2\nChad,3,4\n", ["country", "2021", "2022"], 2),
        ("0,1\n" + "0.5,1.5\n" * 10, ["0", "1"], 10),
        (",0,1\n0,0.5,1.5\n1,2.5,0.1\n", ["x1", "0", "1"], 2),
        (",a\n0,1.5\n1,2.5\n", ["x1", "a"], 2),
        ("a,b,\n1,2\n3,4\n", ["a", "b", "x3"], 2),
        ("a,b\n1,2,\n3,4,\n", ["a", "b", "x3"], 2),
        ('"a" "b"\n"Fiat 128" 1 2\n"Valiant" 3 4\n', ["x1", "a", "b"], 2),
        ("a,b\nn,x,5\nm,y,7\n", ["x1", "a", "b"], 2),
        ("a,b\n1,x,\n2,y,\n", ["a", "b", "x3"], 2),
        ("id,2023\n1,5\n2,7\n", ["id", "2023"], 2),
        ('"a"\n"1",5\n"2",7\n', ["x1", "a"], 2),
        ("a,a,a_2,,x4\n1,2,3,4,5\n", ["a", "a_2_2", "a_2", "x4_2", "x4"], 1),
        ("colour,size\nred,big\n", ["colour", "size"], 1),
        ("Full name,Age\nCustomer 1,30\nCustomer 2,40\n", ["Full name", "Age"], 2),
        ("Full name\tAge\nCustomer 1\t30\nCustomer 2\t40\n", ["Full name", "Age"], 2),
        ("a,tags\n1,3;4;5\n2,6;7;8\n", ["a", "tags"], 2),
        ("   a     b c\n0  1.5  2  x\n1  2.5  3  y\n", ["x1", "a", "b", "c"], 2),
        ('"T","x"\n\n"a b","c","d"\n"1","2","3"\n"4","5","6"\n', ["a b", "c", "d"], 2),
        ('a,b\nx,"1;2"\ny,"3;4;5"\n', ["a", "b"], 2),
        (",text,tag\n0,good,a\n1,bad,b\n", ["x1", "text", "tag"], 2),
        ('"","item"\n"V1","Is it?"\n"V2","Was it?"\n', ["x1", "item"], 2),
        ('"a" "b"\n"1" 1 2.5\n"2" 2 NA\n"3" 6 9\n', ["x1", "a", "b"], 3),
        (" n | a\n---+---\n x | 1\n y | 2\n(2 rows)\n", ["n", "a"], 2),
        (
            "+---+---+\n| n | a |\n+---+---+\n| x | 1 |\n| y | 2 |\n+---+---+\n",
            ["x1", "n", "a", "x4"],
            2,
        ),
        ("库：甲\n指标：乙\n时间：丙\nn,a\nx,1\ny,2\nz,5\n注：丁\n来源：戊\n", ["n", "a"], 3),
        ("p,x,y\ne,x,n\np,b,y\np,x,y\ne,b,y\np,x,n\n", ["x1", "x2", "x3"], 6),
        ("Web,App\nWeb,\n,App\nWeb,\n,App\nWeb,App\nWeb,App\n", ["Web", "App"], 6),
        ("Ann,71 kg\nBob,8.5 kg\nCy,90 kg\n", ["x1", "x2"], 3),
        (",a,b\n2020-01-01,,\n2020-01-02,,\n2020-01-03,1,2\n2020-01-04,3,5\n", ["x1", "a", "b"], 4),
        ("a,b\0\n1,2\n", ["a", "b"], 1),
        ("[a],[b]\n1,2\n", ["[a]", "[b]"], 1),
        ("unit price\n1,5\n2,25\n", ["unit price"], 2),
        ("Prices\n\nprice\n1\n2\n", ["price"], 2),
        ('"a\nb",c\n1,2\n', ["a\nb", "c"], 1),
    ],
)
def test_the_header_is_found_or_found_absent(text, names, rows):
    table = read(text)
    assert (table.names, table.rows) == (names, rows)


def test_a_long_preamble_is_skipped():
    table = read("Instrument setting,5\n" * 45 + "t;a;b\n" + "1;2,5;3\n" * 200)
    assert (table.names, table.rows) == (["t", "a", "b"], 200)


def test_options_override_what_would_be_inferred():
    assert columns("1,2\n3,4\n", header=True) == {"1": [3], "2": [4]}
    assert columns("a,1\nb,2\n", header=False) == {"x1": ["a", "b"], "x2": [1, 2]}
    assert columns("a:b\n1:2\n", delimiter=":") == {"a": [1], "b": [2]}
    assert columns("a b\n1 2\n", delimiter="whitespace") == {"a": [1], "b": [2]}
    assert columns("1,5\n2,5\n", decimal=",") == {"x1": [1.5, 2.5]}
    assert columns("вес\n1\n".encode("cp1251"), encoding="cp1251") == {"вес": [1]}
    assert columns("a\n1\n-9.0\nlost\n", na_values=["-9", "lost"]) == {"a": [1, None, None]}
    with pytest.raises(InvalidData, match="'NA', which is not a number"):
        prepared("a\n1.5\n2\nNA\n", na_values=["lost"])


@pytest.mark.parametrize(
    "option", [{"encoding": "klingon"}, {"encoding": "rot13"}, {"delimiter": "ab"}]
)
def test_an_impossible_reader_option_is_named(option):
    with pytest.raises(InvalidOption, match=next(iter(option))):
        read("a,b\n1,2\n", **option)


@pytest.mark.parametrize("rows", [3, 30_000])
def test_a_stray_word_is_an_error_however_late(rows):
    text = "a,b\n\n" + "1.5,2\n2.5,3\n" * rows + "1.5,oops\n"
    with pytest.raises(
        InvalidData, match=rf"Row {2 * rows + 1} \(line {2 * rows + 3} .*'b'.*'oops'"
    ):
        prepared(text)
    assert prepared(text, ignore=["b"]).encoder.features == ["a"]


@pytest.mark.parametrize(
    "text", ["n,v\na,oops\nb,1\nc,2\n", "n,v\na,1\nb,oops\nc,2\n", "oops,1,2\n3,4,5\n6,7,8\n"]
)
def test_an_early_stray_word_does_not_pass_for_a_header(text):
    with pytest.raises(InvalidData, match="'oops'"):
        prepared(text)


@pytest.mark.parametrize(
    ("last", "value"), [("0.5", 0.5), ("1e3", 1000), ("NA", None), ("?", None)]
)
def test_a_late_value_of_another_kind_is_read_right(last, value):
    assert columns("a;b\n" + "1;2\n" * 20_000 + f"3;{last}\n")["b"][-2:] == [2, value]


@pytest.mark.parametrize("rows", [1, 9000])
def test_a_short_row_lacks_its_last_values(rows):
    assert columns("a,b,c\n1.5,2\n" + "1.5,2,3\n" * rows + "4\n")["c"] == [None, *[3] * rows, None]


def test_a_late_thousands_point_is_no_fraction_in_a_file_of_decimal_commas():
    read_back = columns("a;b;day\n" + "1,5;2;01.02.2024\n" * 9000 + "2,5;1.234;01.02.2024\n")
    assert [cells[-1] for cells in read_back.values()] == [2.5, 1234, "01.02.2024"]


@pytest.mark.parametrize("rows", [1, 9000])
def test_a_row_of_missing_values_is_a_row_and_a_blank_line_is_not(rows):
    assert read("a,b\n" + "1.5,2\n" * rows + "NA,NA\n\n,\n3,4\n").rows == rows + 2


@pytest.mark.parametrize("rows", [3, 9000])
def test_notes_in_the_margin_do_not_steer(rows):
    text = "a,b\n" + "1.5,2\n3,4\n" * rows + "5,6,check this\n7,8,,Average:,4.5\n"
    assert roles(text) == {"a": "feature", "b": "feature", "x3": "note", "x4": "note", "x5": "note"}


@pytest.mark.parametrize("rows", [1, 9000])
def test_quotes_inside_and_lines_inside_quotes_are_text(rows):
    text = "a,b\n" + "1.5,x\n" * rows + '2,5" nail\n3,6" nail\n4,"two\nlines"\n5, "c, d"\n'
    assert columns(text)["b"][rows:] == ['5" nail', '6" nail', "two\nlines", "c, d"]


@pytest.mark.parametrize("rows", [3, 9000])
@pytest.mark.parametrize(
    ("row", "last", "cause"),
    [
        ("1.5,2\n", "1,5,2\n", "more than the table's 2 fields"),
        ("1.5,2\n", '1,"open\n2,3\n', "quote in line"),
        ("1.5  2\n", "     2\n", "do not show which is missing"),
    ],
)
def test_fields_that_have_slipped_are_refused(rows, row, last, cause):
    with pytest.raises(UnreadableFile, match=cause):
        read(row.replace("1.5", "a").replace("2", "b") + row * rows + last + row)


def test_what_was_left_out_is_said():
    said = warnings("Report\n\nn,a\nx,1\ny,2\nTotal,3\n")
    assert {"title-rows", "footer-rows"} <= set(said)


def test_a_row_called_total_stays_unless_it_is_one():
    assert read("company,sales\nShell,5\nBP,4\nTotal,3\n").rows == 3


@pytest.mark.parametrize("text", ["", "\n\n", "a,b\n", ",,\n,,\n"])
def test_a_file_without_rows_is_refused(text):
    with pytest.raises(InvalidData, match=r"empty|no rows"):
        read(text)


def test_decimal_commas_without_quotes_do_not_turn_the_header_into_a_title():
    with pytest.raises(UnreadableFile, match="header has 2 names"):
        read("a,b\n1,5,2,5\n2,5,3,5\n")
