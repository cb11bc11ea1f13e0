"""Headers of several rows: group titles above the names, and questions or units below them."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, filterfalse, takewhile, zip_longest

from driftmeans.tables.names import words
from driftmeans.tables.readers.context import Reading
from driftmeans.tables.readers.grid import BLANK, NUMBER, WORD, Grid, filled, years_in

Row = Sequence[str]

_MOST_ROWS = 4  # On each side of the row that was found first.
_UNIT = re.compile(
    r"[(\[].*[)\]]|:?-+:?|[%$€£]|°[CF]?|[kcmµn]?(m[²³23]?|[glLsVAW]|Pa|Hz|Wh|mol)(/\w+)?"
    r"|h|min|days|years|lbs?|ppm|USD|EUR|GBP"
)
# What SurveyMonkey writes below a question that has no items.
_PLACEHOLDERS = ("Response", "Open-Ended Response")
# Qualtrics' third row, and the rows of types that databases and statistics programs write.
_METADATA = re.compile(
    r'\{"ImportId".*|(?i:u?int(eger|\d*)|float\d*|double|real|numeric|number|continuous|<dbl>)'
)
# The codes for types in the files of Orange and of the US Geological Survey.
_TYPE_CODE = re.compile(r"[cdst]|continuous|discrete|string|class|meta|ignore|[0-9]{1,2}[dns]")
# What statistical offices write in the corner, when the next row names the first column.
_TIME_CORNER = re.compile(r"(?i)time( period)?|years?|période|jahr|periodo")
_QUESTION = re.compile(r".{8,}[?？]( - .*)?", re.DOTALL)
_NO_LABEL = re.compile(r"(?i)|(units?|einheit|unité|unidad|单位|単位|단위):?")
# Such as 12kg, <5, 2:10:00 or the reason why there is no value. `1000 t` is a unit.
_LIKE_A_VALUE = re.compile(
    r"(?!1[ ,]?000 )\W{0,3}[0-9][0-9.,:]*\s?\S{0,4}"
    r"|(?i:tb[acd]|pending|unknown|missing|absent|error|failed|refused|skipped|not \w+|dn[fs])"
)


def header_rows(grid: Grid, found: int, reading: Reading) -> range:
    """All the rows of the header that the row `found` is part of."""
    if reading.by_version_1:
        return range(found, found + 1 + _gives_units(grid, found + 1))
    below = range(found + 1, min(found + 1 + _MOST_ROWS, len(grid.rows) - 1))
    without_data = takewhile(lambda row: _holds_no_data(grid, row), below)
    last = max((row for row in without_data if _extends(grid, found, row)), default=found)
    first = found
    while first > max(0, found - _MOST_ROWS) and _titles_groups(grid, first - 1, last):
        first -= 1
    return range(first, last + 1)


def column_names(rows: Sequence[Row], reading: Reading) -> list[str]:
    """One name for each column. Rows are joined only as far as it takes to tell columns apart."""
    if len(rows) == 1:
        return list(rows[0])
    stripped = [list(map(str.strip, row)) for row in rows]
    levels = stripped[:1]
    for row in stripped[1:]:
        if not (_holds_units(row) or _is_a_rule(row)) and _tells_apart(levels, row):
            levels.append(row)
    names = _join(levels)
    if all(map(_holds_units, stripped[1:])):
        reading.note("units-row", "The row below the header was read as units, not as data.")
    else:
        reading.note(
            "header-rows",
            f"{len(rows)} rows were read as the header, and none of them as data. The last column "
            f"is named {names[-1][:80]!r}.",
        )
    return names


def _holds_no_data(grid: Grid, row: int) -> bool:
    has_labels = _numbers_are_labels(grid, row) or _numbers_the_columns(grid, row)
    return NUMBER not in grid.shapes[row] or has_labels


def _numbers_the_columns(grid: Grid, row: int) -> bool:
    """Whether a row is (1), (2), (3), as in printed tables, or 1, 2, 3 even above text."""
    cells = list(filter(None, grid.rows[row]))
    numbers = list(map(str, range(1, max(3, len(cells)) + 1)))
    above_text = all(kinds[0] == WORD for kinds in grid.shapes[row + 1 :])
    return cells == [f"({number})" for number in numbers] or (cells == numbers and above_text)


def _numbers_are_labels(grid: Grid, row: int) -> bool:
    if not grid.holds_years(row):
        return grid.numbers_items(row) or _PLACEHOLDERS[1] in grid.rows[row]
    years = years_in(grid.rows[row])
    # Two years that lie far apart, after a name, are more likely the first row of data.
    return len(years) != 2 or abs(years[0] - years[1]) <= 10 or not grid.rows[row][0]


def _extends(grid: Grid, found: int, row: int) -> bool:
    """Whether a row below the header, which holds no data, shows that it is part of the header."""
    by_itself = (
        _gives_units,
        _gives_types,
        _numbers_the_columns,
        _is_from_a_survey,
        _describes_numbers,
        _lacks_a_label,
    )
    beside_the_names = (_restates_names, _names_items, _names_the_index)
    return (
        _is_a_rule(grid.rows[row])
        or any(sign(grid, row) for sign in by_itself)
        or any(sign(grid, found, row) for sign in beside_the_names)
    )


def _gives_units(grid: Grid, row: int) -> bool:
    """Whether a row has only units above numbers, and nothing above text."""
    if row + 1 >= len(grid.rows):
        return False
    above = list(zip(grid.rows[row], grid.shapes[row + 1], strict=False))
    units = [cell for cell, kind in above if kind == NUMBER and cell]
    others = [cell for cell, kind in above if kind == WORD]
    clear = bool(units and others) or bool(set(units) - {"-"})
    return clear and not any(others) and _holds_units(units)


def _is_a_rule(cells: Row) -> bool:
    """Whether a row is the line that databases draw below the names."""
    return any("---" in cell for cell in cells) and not "".join(cells).strip("-:+")


def _holds_units(cells: Row) -> bool:
    return all(map(_UNIT.fullmatch, filter(None, cells)))


def _is_from_a_survey(grid: Grid, row: int) -> bool:
    """Questions are no sign of that in a table of questions."""
    cells = list(filter(None, grid.rows[row]))
    questions = len(list(filter(_QUESTION.fullmatch, cells)))
    asks = 2 * questions > max(2, len(cells)) and not any(map(_QUESTION.fullmatch, grid.rows[-1]))
    has_placeholder = "Open-Ended Response" in cells or cells.count("Response") > 1
    imported = "".join(cells[:1]).startswith('{"ImportId"')
    return has_placeholder or imported or asks


def _restates_names(grid: Grid, found: int, row: int) -> bool:
    """Whether a row spells out a name that no later row does, as Response ID under ResponseId."""
    spaced = {cell for cell in grid.rows[row] if " " in cell} - grid.cells_from(row + 1)
    pairs = zip(grid.rows[found], grid.rows[row], strict=False)
    return any(words(name) == words(cell) for name, cell in pairs if cell in spaced - {name})


def _gives_types(grid: Grid, row: int) -> bool:
    cells = list(filter(None, grid.rows[row]))
    is_new = bool(grid.numeric and cells) and grid.cells_from(row + 1).isdisjoint(cells)
    return is_new and all(map(_TYPE_CODE.fullmatch, cells))


def _words_above_numbers(grid: Grid, row: int) -> list[str]:
    return [grid.rows[row][at] for at in grid.numeric if grid.shapes[row][at] == WORD]


def _describes_numbers(grid: Grid, row: int) -> bool:
    """Whether the columns of numbers have words here that cannot be stray values."""
    cells = _words_above_numbers(grid, row)
    texts = set(filterfalse(_LIKE_A_VALUE.fullmatch, cells))
    later = grid.cells_from(row + _MOST_ROWS)
    differ = len(texts - later) > 1 or any(map(_QUESTION.fullmatch, texts))
    known = bool(texts) and (all(map(_METADATA.fullmatch, texts)) or _holds_units(cells))
    return 2 * len(cells) > len(grid.numeric) and (differ or known)


def _lacks_a_label(grid: Grid, row: int) -> bool:
    """Whether a row has words above numbers, and no name where the rows below have one."""
    labels = {kinds[0] for kinds in grid.shapes[row + _MOST_ROWS :] or grid.shapes[-1:]}
    cells = _words_above_numbers(grid, row)
    has_none = _NO_LABEL.fullmatch("".join(grid.rows[row][:1])) and NUMBER not in grid.shapes[row]
    return bool(has_none) and WORD in labels and not all(map(_LIKE_A_VALUE.fullmatch, cells))


def _names_items(grid: Grid, found: int, row: int) -> bool:
    """Whether a row has the years or the items that the header's groups lack."""
    names, cells = grid.rows[found], grid.rows[row]
    has_items = grid.shapes[row][0] == BLANK and filled(grid.shapes[row]) > 1
    return (has_items or _numbers_are_labels(grid, row)) and _tells_apart([names[1:]], cells[1:])


def _names_the_index(grid: Grid, found: int, row: int) -> bool:
    """Whether a row only names the first column, as pandas and Eurostat write below the rest."""
    if grid.shapes[row].rstrip() != WORD:
        return False
    corner, *names = grid.rows[found]
    if row > found + 1:
        above = set(grid.kinds_above_numbers(row - 1))
        return above == {WORD} or (not corner and bool(above & {WORD, NUMBER}))
    repeats = len(set(filter(None, names))) < len(list(filter(None, names)))
    return (repeats and not corner) or bool(years_in(names) and _TIME_CORNER.fullmatch(corner))


def _titles_groups(grid: Grid, row: int, last: int) -> bool:
    """Whether the header below a row needs it, because names repeat or are blank without it."""
    cells = grid.rows[row]
    is_title = not any(cells[1:]) or cells[0].startswith("#") or cells[0].endswith(":")
    if is_title or (NUMBER in grid.shapes[row] and not years_in(cells)):
        return False
    return _tells_apart(grid.rows[row + 1 : last + 1], cells)


def _tells_apart(levels: list[list[str]], cells: Row) -> bool:
    """Whether a row has text where the names so far are blank or repeated."""
    names = _join(levels)
    counts = Counter(names)
    pairs = zip_longest(names, cells, fillvalue="")
    return any(cell for name, cell in pairs if not name or counts[name] > 1)


def _join(levels: list[list[str]]) -> list[str]:
    """A column's lowest cell names it. If others share that, the titles above it go in front."""
    width = max(map(len, levels))
    rows = [[*row, *[""] * (width - len(row))] for row in levels]
    rows[-1] = [cell * (cell not in _PLACEHOLDERS or len(rows) == 1) for cell in rows[-1]]
    # A title stands above the first of its columns only, as merged cells are saved.
    titles = [list(accumulate(row, _or_left)) for row in rows[:-1]]
    paths = [list(filter(None, path)) for path in zip(*titles, rows[-1], strict=True)]
    lowest = [next(filter(None, column[::-1]), "") for column in zip(*rows, strict=True)]
    counts = Counter(filter(None, lowest))
    return [
        " ".join(path) if counts[name] > 1 else name
        for name, path in zip(lowest, paths, strict=True)
    ]


def _or_left(left: str, cell: str) -> str:
    return cell or left
