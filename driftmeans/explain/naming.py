"""A short name and a one-line description for each cluster, none of them like another's."""

import re
from collections.abc import Callable, Mapping

import numpy as np

from driftmeans.explain.phrases import CLEAR, NARROW, Phrase, phrase, typical_value
from driftmeans.explain.profiles import Profiles
from driftmeans.explain.wording import shorten_all

NAME_PHRASES, DESCRIPTION_PHRASES = 2, 3
# A name takes a second phrase only if it stays this short, and never grows past the longest.
SHORT_NAME, LONGEST_NAME, LONGEST_DESCRIPTION = 44, 60, 240
AVERAGE = "close to the average"
_COLUMN_IN_NAME, _COLUMN_IN_DESCRIPTION = 26, 60
_UNIT = re.compile(r"(?<=\S)\s*(\([^()]*\)|\[[^\[\]]*\])$")


class Namer:
    """Clusters are in the partition's order. Phrases are written in the order of their columns,
    so that two texts cannot differ by their order alone."""

    def __init__(self, profiles: Profiles, check: Callable[[], None]) -> None:
        self._profiles, self._check = profiles, check
        self._columns = profiles.telling_columns
        self._phrases = self._strongest_phrases()
        names = [profiles.variables[j].name for j in self._columns]
        full, short = shorten_all(names, _COLUMN_IN_DESCRIPTION), _short_column_names(names)
        self._full = {j: full[name] for j, name in zip(self._columns, names, strict=True)}
        self._short = {j: short[name] for j, name in zip(self._columns, names, strict=True)}

    def names(self) -> list[str]:
        """A name is empty where nothing can be said."""
        if len(self._phrases) == 1:
            return ["All rows"]
        chosen = []
        for found in self._phrases:
            fits = len(self._name(found[:NAME_PHRASES])) <= SHORT_NAME
            chosen.append(found[: NAME_PHRASES if fits else 1])
        names = self._tell_apart(chosen, self._name, LONGEST_NAME)
        return [name or "Average" for name in names] if self.columns_steered else names

    def descriptions(self) -> list[str]:
        """Likewise."""
        chosen = [found[:DESCRIPTION_PHRASES] for found in self._phrases]
        texts = self._tell_apart(chosen, self._description, LONGEST_DESCRIPTION)
        is_known = self.columns_steered or len(texts) == 1
        return [text or AVERAGE for text in texts] if is_known else texts

    def clearly_set_apart(self) -> list[bool]:
        """For each cluster, whether a column that steered has something clear to say of it."""
        strongest = (found[0].strength if found else 0 for found in self._phrases)
        return [self.columns_steered and strength >= CLEAR for strength in strongest]

    @property
    def columns_steered(self) -> bool:
        return bool(self._columns) and self._profiles.variables[self._columns[0]].steers

    def _strongest_phrases(self) -> list[list[Phrase]]:
        profiles = self._profiles
        promise = np.abs(profiles.strengths)
        numeric = list(profiles.places)
        narrow = (profiles.ranks.spread[:-1] < NARROW) * CLEAR
        promise[:, numeric] = np.maximum(promise[:, numeric], narrow)
        best = np.argsort(-promise[:, self._columns], kind="stable")[:, : 2 * DESCRIPTION_PHRASES]
        phrases = []
        for c, places in enumerate(best.tolist()):
            self._check()
            columns = [self._columns[place] for place in places]
            said = (phrase(profiles, c, j, float(profiles.strengths[c, j])) for j in columns)
            found = sorted(filter(None, said), key=lambda said: -said.strength)
            phrases.append([said for said in found if said.strength >= CLEAR] or found)
        return phrases

    def _tell_apart(
        self, chosen: list[list[Phrase]], write: Callable[[list[Phrase]], str], longest: int
    ) -> list[str]:
        """Where texts are alike, say more: first another phrase, and then typical values."""
        texts = list(map(write, chosen))
        for digits in (None, 2, 3, 5) if self.columns_steered else (None,):
            alike: dict[str, list[int]] = {}
            for c, text in enumerate(texts):
                alike.setdefault(text.casefold(), []).append(c)
            if len(alike) == len(texts):
                break
            for group in (group for group in alike.values() if len(group) > 1):
                self._check()
                if digits is None:
                    longer = [self._phrases[c][: len(chosen[c]) + 1] for c in group]
                else:
                    longer = self._with_typical_values(group, chosen, digits)
                # Phrases give way from the weakest up, but the one just added stays.
                for phrases in longer:
                    while len(phrases) > 1 and len(write(phrases)) > longest:
                        del phrases[-2]
                written = list(map(write, longer))
                if len(set(written)) > (1 if digits else len(group) - 1):
                    for c, phrases, text in zip(group, longer, written, strict=True):
                        chosen[c], texts[c] = phrases, text
        return texts

    def _with_typical_values(
        self, group: list[int], chosen: list[list[Phrase]], digits: int
    ) -> list[list[Phrase]]:
        """Add the value of the column in which the group's clusters differ most."""
        strengths = self._profiles.strengths[group][:, self._columns]
        j = self._columns[int(strengths.std(axis=0).argmax())]
        longer = []
        for c in group:
            value = typical_value(self._profiles, c, j, digits)
            others = [said for said in chosen[c] if said.column != j]
            longer.append([*others, value] if value else list(chosen[c]))
        return longer

    def _name(self, phrases: list[Phrase]) -> str:
        text = _joined([said.short.format(self._short[said.column]) for said in sorted(phrases)])
        # A column's name keeps its case where that is part of the spelling, as in pH.
        return text[:1].upper() + text[1:] if text.partition(" ")[0].islower() else text

    def _description(self, phrases: list[Phrase]) -> str:
        return _joined([said.full.format(self._full[said.column]) for said in sorted(phrases)])


def made_distinct(
    texts: list[str], numbers: list[int], form: str, given: Mapping[int, str]
) -> list[str]:
    """A cluster whose number is in `given` has that text. Any other whose text is taken gets its
    number added, as `form` says."""
    taken = {given[number].casefold() for number in numbers if number in given}
    distinct = []
    for number, text in zip(numbers, texts, strict=True):
        while number not in given and text.casefold() in taken:
            text = form.format(text, number)
        distinct.append(given.get(number, text))
        taken.add(distinct[-1].casefold())
    return distinct


def _joined(phrases: list[str]) -> str:
    """With `north` and `east` as `north-east`."""
    phrases = list(dict.fromkeys(phrases))
    ups = [word for word in phrases if word in ("north", "south")]
    sides = [word for word in phrases if word in ("east", "west")]
    if ups and sides:
        phrases[phrases.index(ups[0])] = f"{ups[0]}-{sides[0]}"
        phrases.remove(sides[0])
    elif (ups or sides) and "central" in phrases:
        phrases.remove("central")
    return ", ".join(phrases)


def _short_column_names(names: list[str]) -> dict[str, str]:
    """Without units and underscores, as long as that keeps them apart."""
    plain = [_UNIT.sub("", name).replace("_", " ").strip() or name for name in names]
    if len(set(plain)) < len(names):
        plain = names
    short = shorten_all(plain, _COLUMN_IN_NAME)
    return {name: short[text] for name, text in zip(names, plain, strict=True)}
