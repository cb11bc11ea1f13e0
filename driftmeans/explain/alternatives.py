"""Other values of k that are worth a look, each with its reason."""

from collections.abc import Iterator

from driftmeans.results.report import KAlternative
from driftmeans.search.choosing_k import Choice, merit
from driftmeans.search.k_curve import Candidate

MOST = 4
# About as many segments as people can name and act on.
HANDY = range(4, 7)
# A rival whose merit is at least this share of the winner's is nearly as good.
CLOSE = 0.9


def alternatives(choice: Choice) -> list[KAlternative]:
    """The runners-up, with the one most worth trying first."""
    chosen = next((candidate for candidate in choice.tried if candidate.k == choice.k), None)
    if chosen is None:
        return []
    found: dict[int, KAlternative] = {}
    for candidate, why in _offers(choice, chosen):
        if candidate.k != chosen.k and candidate.k not in found:
            found[candidate.k] = KAlternative(
                k=candidate.k,
                silhouette=candidate.score.silhouette,
                reason=f"{why} {_comparison(candidate, chosen)}",
            )
    return list(found.values())[:MOST]


def _offers(choice: Choice, chosen: Candidate) -> Iterator[tuple[Candidate, str]]:
    rivals = [candidate for candidate in choice.ranking if candidate.k != chosen.k]
    for rival in rivals[:1]:
        if chosen.k == 1:
            yield rival, "The best split, if you need segments although there are no clear groups."
        else:
            close = merit(rival) >= CLOSE * merit(chosen)
            yield rival, "Scores nearly as well." if close else "The next best score."
    if chosen.k not in HANDY:
        kind = "Finer segments" if chosen.k < HANDY.start else "Fewer segments, simpler to act on"
        handy = [rival for rival in rivals if rival.k in HANDY]
        for rival, place in zip(handy, ("best", "second best"), strict=False):
            yield rival, f"{kind}: the {place} k from {HANDY[0]} to {HANDY[-1]}."
    top = max(choice.tried, key=merit)
    if merit(top) > merit(chosen) and top.k > 1 and top.is_dominated:
        yield top, "Scores higher, but only sets the most extreme rows apart."
    for rival in rivals[1:2]:
        yield rival, "The third best score."


def _comparison(candidate: Candidate, chosen: Candidate) -> str:
    smallest, largest = _percent(candidate.shares.min()), _percent(candidate.shares.max())
    sizes = largest if smallest == largest else f"{smallest} to {largest}"
    ours, theirs = candidate.score.silhouette, chosen.score.silhouette
    if ours is None:
        return f"Its clusters hold {sizes} of the rows."
    against = "" if theirs is None else f", against {theirs:.2f}"
    return f"Its clusters hold {sizes} of the rows, and the silhouette is {ours:.2f}{against}."


def _percent(share: float) -> str:
    return "under 1%" if share < 0.01 else "over 99%" if share > 0.99 else f"{share:.0%}"
