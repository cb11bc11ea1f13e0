import random

import pytest

from driftmeans.limits import Limits
from driftmeans.options import ReaderOptions
from driftmeans.tables.readers import read_body, read_table
from tests.uploads import columns, read

WESTERN = [
    "Müller",
    "£5 off",
    "Größe",
    "São Paulo",
    "café",
    "Preis in €",
    "it’s",
    "Ærø",
    "Ñandú",
    "m²",
]
EASTERN = {
    "gbk": "城市,收入,支出\n广州,1,2\n深圳,2,1\n成都,9,8\n武汉,8,9\n",
    "big5": "縣市,人口,面積\n臺北市,1,2\n高雄市,2,1\n新竹縣,9,8\n花蓮縣,8,9\n",
    "cp932": "都道府県,人口,世帯数\n東京都,1,2\nさいたま市,2,1\n北海道,9,8\n大阪府,8,9\n",
    "cp949": "지역,인구,소득\n서울특별시,1,2\n부산광역시,2,1\n경기도,9,8\n제주도,8,9\n",
}


def warnings(table):
    return {notice.code: notice.message for notice in table.notices}


@pytest.mark.parametrize("word", WESTERN)
@pytest.mark.parametrize("rows", [1, 60_000])
def test_a_western_file_from_excel_is_read_however_late_its_first_accent(word, rows):
    table = read(("name,v\n" + "plain,1\n" * rows + f"{word},2\n").encode("cp1252"))
    assert table.cells("name")[-1] == word
    assert f"in line {rows + 2}" in warnings(table)["encoding-guessed"]


@pytest.mark.parametrize(("encoding", "text"), EASTERN.items(), ids=list(EASTERN))
def test_east_asian_files_are_read_and_new_rows_in_the_same_encoding(encoding, text):
    assert columns(text.encode(encoding)) == columns(text)
    table = read(text.encode(encoding))
    assert repr(table.names[0]) in warnings(table)["encoding-guessed"]
    row = text.splitlines()[1]
    for saved in (row.encode(encoding), row.encode()):
        assert read(saved, training_layout=table.layout).cells("x1")[0] == row[:-4]


def test_the_warning_about_a_guess_shows_a_word_and_the_way_out():
    content = "name,v\nMüller,1\n".encode() + b"Caf\xe9,2\n"
    said = warnings(read(content))["encoding-guessed"]
    assert all(part in said for part in ("cp1252", "'MÃ¼ller'", "`encoding`", "utf-8"))
    table = read(content, encoding="utf-8")
    assert table.cells("name").to_list() == ["Müller", "Caf\ufffd"]
    assert "line 3" in warnings(table)["undecodable-bytes"]


@pytest.mark.parametrize("text", ["вес\n1\n", '[{"вес": 1}]'])
@pytest.mark.parametrize(("charset", "encoding"), [("windows-1251", None), ("latin-1", "cp1251")])
def test_a_declared_encoding_wins_and_the_option_over_the_charset(text, charset, encoding):
    upload = read_body(text.encode("cp1251"), Limits(), charset=charset)
    table = read_table(upload, ReaderOptions(encoding=encoding), Limits())
    assert (table.names, table.notices) == (["вес"], [])


@pytest.mark.parametrize("seed", range(40))
def test_western_words_are_never_taken_for_east_asian_ones(seed):
    chance = random.Random(seed)
    words = chance.sample([*WESTERN, "Köln", "Århus", "España", "CORAÇÃO", "Zürich", "€€€"], 2)
    names = chance.choices(words, k=chance.choice([3, 10, 200]))
    text = "name,v\n" + "".join(f"{name},{chance.randrange(99)}\n" for name in names)
    assert columns(text.encode("cp1252"))["name"] == names
