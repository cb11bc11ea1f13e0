"""What a column's name says about it, and names for columns that lack one."""

import re
from collections.abc import Container, Iterable
from difflib import get_close_matches
from functools import lru_cache
from itertools import chain, count

_THINGS = (
    "account|case|client|cust|customer|device|employee|invoice|item|member|order|participant"
    "|passenger|patient|person|policy|product|record|respondent|row|sample|serial|session|store"
    "|student|subject|ticket|transaction|user"
)
_ALWAYS_ID = re.compile(
    rf"(.* )?(id|uid|uuid|guid|identifier|sku|isbn|ean|ssn|({_THINGS})id)( \d+)?|id .*"
    rf"|(.* )?({_THINGS}|phone) ?(code )?(no|nr|num|number|code|key|ref)"
    r"|(.* )?(zip|zip ?code|post ?code|postal ?code)"
)
_MAYBE_ID = re.compile(
    rf"(?!.* of )(.* )?(no|nr|key|code|ref)|{_THINGS}|phone|sno|number|idx|index"
)
_SAVED_INDEX = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_\d+__|level_0|rownames|\.\.\.1")
_TIME = re.compile(
    r"(?!.* to date)(.* )?(date|datetime|timestamp|epoch|dob|birthday)( .*)?|.* (at|on)|dt .*"
    r"|(.* )?(born|created|hired|joined|modified|registered|updated)"
)


def _words(name: str) -> str:
    """Spell `CustomerID` and `customer_id` alike, as `customer id`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def names_an_id(name: str) -> bool:
    return bool(_ALWAYS_ID.fullmatch(_words(name)))


def may_name_an_id(name: str) -> bool:
    """True also for names that need support from the values, such as `No` or `customer`."""
    return name == "#" or names_an_id(name) or bool(_MAYBE_ID.fullmatch(_words(name)))


def names_a_saved_index(name: str) -> bool:
    return bool(_SAVED_INDEX.fullmatch(name))


def names_a_time(name: str) -> bool:
    return bool(_TIME.fullmatch(_words(name)))


@lru_cache(maxsize=8)
def positional_names(width: int) -> tuple[str, ...]:
    return tuple(f"x{position}" for position in range(1, width + 1))


def free_name(name: str, taken: Container[str]) -> str:
    """The first of `name`, `name_2`, `name_3`, … that is not taken."""
    candidates = chain([name], (f"{name}_{number}" for number in count(2)))
    return next(candidate for candidate in candidates if candidate not in taken)


def suggestion(name: str, names: Iterable[str]) -> str:
    by_folded = {known.casefold(): known for known in names}
    nearest = get_close_matches(name[:200].casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def listed(items: Iterable[str], *, most: int = 12) -> str:
    """Join items for a message, which stays short however wide the table is."""
    items = list(items)
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest
