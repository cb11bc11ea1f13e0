import pytest

from tests.uploads import read

HEADER = "name,sales,staff\n"
A, B, C, D, E = "a,100,10\n", "b,110,20\n", "c,120,25\n", "d,160,30\n", "e,170,45\n"
ALL = A + B + C + D + E


def names_and_warnings(body):
    table = read(HEADER + body)
    return "".join(table.cells("name")), " ".join(notice.message for notice in table.notices)


@pytest.mark.parametrize(
    "body",
    [
        *(f"{label},660,130\n{ALL}" for label in ("Total", "All regions", "Insgesamt", "全国")),
        *(f"{ALL}{label},660,130\n" for label in ("TOTAL:", "Итого", "合計", "All", "", "Spain")),
        f"{A}{B},210,30\n{C}{D}{E},450,100\n,660,130\n",
        f"{ALL}n = 5\n",
        f"{ALL}\nFootnotes:\n1,Estimates are final.\n",
        f"World,660,130\n{ALL}",
        f"{ALL}Total,660,26\nAverage,132,26\nMax,170,45\n",
        f"{A}{B}North Total,210,30\n{C}{D}{E}South Total,450,100\nGrand Total,660,130\n",
        f"Summe Nord,210,30\n{A}{B}Summe Süd,450,100\n{C}{D}{E}",
        f"{A}小计,100,10\n{B}{C}小计,230,45\nNorth total,330,55\n{D}{E}Subtotal,330,75\n",
        f"North,210,30\n{A}{B}South,450,100\n{C}{D}{E}Grand Total,660,130\n",
        f"{ALL}Total,660,130\nSource: our tills,,\n",
        f"{ALL}Quelle: eigene Erhebung\n© Amt 2024\n",
        f"{ALL},,* provisional\n",
        f"{ALL}1) Without the islands\n",
        f"{ALL}(5 rows)\n",
        f"{ALL}__________\nStand: 2024\n",
        f"{ALL}\nAvailable flags:\np,provisional\n:,not available\n",
        f"{ALL}\nRows:,5\n",
        f"{ALL}These figures were checked by two of us\n",
        f"{ALL}Some,,\n,,people write anywhere\n",
        f"{A}{B}東 集計,210,30\n{C}{D}{E}西 集計,450,100\n総計,660,130\n",
        f"{A}{B}*,210,30\n{C}{D}{E}*,450,100\n**,660,130\n",
        f"{A}{B}NULL,210,30\n{C}{D}{E}NULL,450,100\nNULL,660,130\n",
        f"Spain,660,130\nNorth,210,30\n{A}{B}South,450,100\n{C}{D}{E}",
        f"Total,900,200\n{ALL}",
        f"{ALL}Total: Search,660,130\nTotal: Account,700,140\n",
        f"{ALL}Total,,\n",
        f"{ALL}Source,Census,2021\n",
        f"{ALL}p = provisional\n",
        f"{ALL}https://example.org/table\n",
        f"{ALL}说明：初步核算数\n",
        f"{ALL}\x1a",
        f"{A}{B}{HEADER}{C}{D}{HEADER}{E}",
    ],
)
def test_totals_notes_and_repeated_headers_are_left_out_and_named(body):
    names, warnings = names_and_warnings(body)
    assert names == "abcde"
    assert "get no label" in warnings


@pytest.mark.parametrize(
    "row",
    [
        "f,,",
        "f,NA,NA",
        "New York,,",
        "Total Wine,132,26",
        "Max,170,45",
        "f,660,31",
        "f,x,x",
        "Saint Kitts and Nevis,,",
        "Note 20,,",
        "the rest of them,..,..",
    ],
)
def test_a_row_that_only_looks_like_one_of_those_stays(row):
    assert read(HEADER + ALL + row).rows == read(f"{HEADER}{row}\n{ALL}").rows == 6


def test_a_row_without_values_stays_above_a_note():
    assert names_and_warnings(f"{ALL}f,,\nSource: our tills\n")[0] == "abcdef"


def test_a_total_that_does_not_add_up_stays_with_a_warning():
    names, warnings = names_and_warnings(f"Total,7,3\n{ALL}")
    assert names == "Totalabcde"
    assert "Row 1 is labelled like a total" in warnings


def test_a_total_in_a_column_of_years_leaves_them_numbers():
    table = read("year,sales\n2021,5\n2022,7\n2023,9\nTotal,21\n")
    assert (table.numbers.tolist(), table.strays) == ([[2021, 5], [2022, 7], [2023, 9]], {})


@pytest.mark.parametrize("label", ["Total", ""])
def test_a_total_beside_several_rates_is_found(label):
    rows = "1,100,45%,2.5\n2,80,50%,1.5\n3,30,70%,9\n"
    assert read(f"id,users,bounces,pages\n{rows}{label},210,50.4%,3.1\n").rows == 3


def test_a_last_comment_without_a_score_is_no_footnote():
    rows = "Delivery: on time and well packed,5\nfine,4\n"
    for last in ("Problem: it is slow,", "it is very slow and ugly to use,"):
        assert read(f"comment,score\n{rows}{last}\n").rows == 3


@pytest.mark.parametrize("label", ["", "All Saints"])
def test_a_row_that_equals_its_neighbour_is_no_subtotal(label):
    assert read(f"{HEADER}a,40,11\n{label},40,11\nb,35,12\n{label},35,12\nc,38,9\n").rows == 5


def test_the_rating_average_is_no_average():
    assert read("rating,v\naverage,5\ngood,4\naverage,5\nbad,6\naverage,5\n").rows == 5


def test_subtotals_beside_several_rates_are_found():
    rows = "a,10,.4,2\nb,20,.6,4\nA Total,30,.53,3.3\nc,25,.1,9\nd,15,.3,1\nB Total,40,.18,6\n"
    assert read(f"area,users,rate,pages\n{rows}").cells("area").to_list() == list("abcd")


def test_a_total_is_found_by_a_label_in_the_last_column():
    assert read("a,b,c,d,area\n1,20,3,4,x\n5,60,7,8,y\n6,80,10,12,Total\n").rows == 2


def test_a_cell_of_two_lines_is_no_gap_above_a_note():
    rows = 'a,"x\ny",1\n' + "b,z,2\n" * 3 + 'c,"x\ny",3\nNew Name,,\n'
    assert read(f"name,note,v\n{rows}").rows == 6


def test_a_marker_in_the_first_rows_does_not_make_a_last_row_a_note():
    assert read(f"{HEADER}z,..,5\n{ALL}all the other shops,..,..\n").rows == 7


def test_the_lower_row_of_a_grouped_header_may_be_repeated():
    header, row = "who,Gls,Ast,Gls,Ast\n", "a,1,2,3,4\n"
    assert read(f",All,All,Rate,Rate\n{header}{row * 3}{header}{row}").rows == 4
