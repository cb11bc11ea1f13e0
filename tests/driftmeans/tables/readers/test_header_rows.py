import pytest

from driftmeans.errors import UnreadableFile
from tests.uploads import read

ROWS = "A,10,11,1,2\nB,12,13,3,4\nC,50,52,8,9\n"
GROUPED = ["shop", "Sales 2022", "Sales 2023", "Staff 2022", "Staff 2023"]
IMPORT_IDS = ",".join(f'"{{""ImportId"":""QID{n}""}}"' for n in range(5)) + "\n"
CODES = ["code", "q1", "q2", "q3", "q4"]


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (",Sales,,Staff,\nshop,2022,2023,2022,2023\n", GROUPED),
        ("Yearly report\n\n,Sales,,Staff,\nshop,2022,2023,2022,2023\n", GROUPED),
        ("shop,Sales,,Staff,\n,2022,2023,2022,2023\n", GROUPED),
        ("shop,Sales,Sales,Staff,Staff\n,2022,2023,2022,2023\n", GROUPED),
        (",Sales,Sales,Staff,Staff\n,2022,2023,2022,2023\nshop,,,,\n", GROUPED),
        (
            ",2022,,2023,\nshop,men,women,men,women\n",
            ["shop", "2022 men", "2022 women", "2023 men", "2023 women"],
        ),
        (
            "shop,spend,spend,visits,visits\n,mean,max,mean,max\n",
            ["shop", "spend mean", "spend max", "visits mean", "visits max"],
        ),
        (
            ",North,,South,\n,Tea,Rice,Tea,Rice\nshop,sold,sold,sold,sold\n",
            ["shop", *(f"{a} {b} sold" for a in ("North", "South") for b in ("Tea", "Rice"))],
        ),
        ("who,Rate us,,,\n,Price,Range,Staff,Hours\n", ["who", "Price", "Range", "Staff", "Hours"]),
        (
            "who,Your age,Your visits,Rate us,\n,Response,Response,Price,Range\n",
            ["who", "Your age", "Your visits", "Price", "Range"],
        ),
        ("code,q1,q2,q3,q4\nId,Food?,Room?,Bar?,Pool?\n" + IMPORT_IDS, CODES),
        ("code,q1,q2,q3,q4\nWho,Rate the food,Rate the room,Rate the bar,Rate the pool\n", CODES),
        ("code,q1,q2,q3,q4\n地域,人口,世帯,出生,死亡\n", CODES),
        ("code,q1,q2,q3,q4\n年度,2015,2015,2016,2016\n地域,人口,世帯,出生,死亡\n", CODES),
        ("code,q1,q2,q3,q4\nstring,float,float,float,float\n", CODES),
        ("code,q1,q2,q3,q4\nName,Mass,Height,Width,Depth\n,kg,cm,cm,cm\n", CODES),
        ("code,q1,q2,q3,q4\n,Persons,,,\n", CODES),
        ("code,q1,q2,q3,q4\n----,--,--,--,--\n", CODES),
        (
            ",Sales,,Staff,\nshop,1,2,1,2\n",
            ["shop", "Sales 1", "Sales 2", "Staff 1", "Staff 2"],
        ),
        ("who,Age,Rate us,,\n,Open-Ended Response,1,2,3\n", ["who", "Age", "1", "2", "3"]),
        ("geo,2023,2022,2021,2020\n", ["geo", "2023", "2022", "2021", "2020"]),
        ("geo,1970,1995,2010,2021 p\n", ["geo", "1970", "1995", "2010", "2021 p"]),
        ("code,q1,q2,q3,q4\nTicker,ABC,ABC,ABC,ABC\nDate,,,,\n", CODES),
        ("code,q1,q2,q3,q4\n5s,14n,14n,14n,14n\n", CODES),
        ("code,q1,q2,q3,q4\nd,c,c,c,c\n", CODES),
        ("code,q1,q2,q3,q4\n(1),(2),(3),(4),(5)\n", CODES),
        ("code,q1,q2,q3,q4\nUnit,tonnes,tonnes,1000 ha,1000 ha\n", CODES),
        ("TIME,2020,2021,2022,2023\nGEO (Labels),,,,\n", ["TIME", "2020", "2021", "2022", "2023"]),
        ("UF,Ano\nUF,2020,2021,2022,2023\n", ["UF", "2020", "2021", "2022", "2023"]),
        (",M,,F,\ntown,20,40,20,40\n", ["town", "M 20", "M 40", "F 20", "F 40"]),
        ("sample,400,402,404,406\n", ["sample", "400", "402", "404", "406"]),
        (",1,2,5,7\n", ["x1", "1", "2", "5", "7"]),
        ("code,,q2,,\n", ["code", "x2", "q2", "x4", "x5"]),
        ("Setting,5\n" * 300 + "code,q1,q2,q3,q4\n" + ROWS * 200, CODES),
    ],
    ids=lambda value: repr(value)[:50],
)
def test_a_header_of_several_rows_names_the_columns_in_training_and_predict(header, names):
    table = read(header + ROWS)
    assert table.names == names
    assert table.numbers[0].tolist() == [10, 11, 1, 2]
    again = read(header + "A,10,11,1,2\n", training_layout=table.layout)
    assert (again.names, again.numbers[0].tolist()) == (names, [10, 11, 1, 2])


@pytest.mark.parametrize(
    "second", ["Who?,How was the food?,How was the room?", "Id,Response,Open-Ended Response"]
)
def test_a_survey_with_only_words_loses_its_row_of_questions(second):
    table = read(f"who,q1,q2\n{second}\n" + "a,Good,Bad\nb,Bad,Good\n")
    assert table.cells("who").to_list() == ["a", "b"]
    assert [notice.code for notice in table.notices] == ["header-rows"]


@pytest.mark.parametrize(
    "first",
    [
        "Z,,,,",
        "Z,NA,?,NA,-",
        "Z,10 p,11 e,1 p,2 b",
        "Z,<5,<1,>9,<2",
        "Z,lost,lost,lost,lost",
        "Z,x,x,:,:",
        "Z,TBD,pending,unknown,n/a",
        "Z,2001,2002,2003,2004",
        "Z,5kg,6kg,7kg,8kg",
    ],
)
def test_an_odd_first_row_is_still_a_row(first):
    assert read(f"code,q1,q2,q3,q4\n{first}\n{ROWS}").rows == 4


def test_years_that_could_be_values_need_the_option():
    text = "1980,1990\n2100,1700\n950,3100\n"
    with pytest.raises(UnreadableFile, match="header=true or header=false"):
        read(text)
    assert (read(text, header=True).rows, read(text, header=False).rows) == (2, 3)
    assert read("1980,1990\n2.5,1.5\n9,3\n").names == ["1980", "1990"]


def test_a_survey_row_that_spells_out_the_names_is_part_of_the_header():
    text = "ResponseId,Q1\nResponse ID,The food was good\nR_1,Agree\nR_2,Disagree\n"
    assert read(text).cells("Q1").to_list() == ["Agree", "Disagree"]


def test_a_first_row_of_two_distant_years_is_data():
    assert read("name,v,v\na,1985,2010\nb,90,15\nc,70,99\n").rows == 3


def test_the_first_row_of_a_table_of_questions_stays():
    assert (
        read(
            "q,a,v\nWhat is this?,Who knows it?,\nWhy is it so?,No,2\nIs it late now?,Yes,4\n"
        ).rows
        == 3
    )
