"""Magnitudes such as the M of €1.5M, and units that convert into one another."""

_MAGNITUDES = {
    1e3: "k K thousand Tsd Tsd. тыс тыс. mil 千 천 rb",
    1e4: "万 萬 만",
    1e5: "lakh lakhs Lakh Lakhs lac Lac Lacs",
    1e6: "M m MM mm mn Mn mln million millions Million Mio Mio. Millionen millones млн млн. 百万",
    1e7: "crore crores Crore Cr cr",
    1e8: "亿 億 억",
    1e9: "B bn Bn BN billion billions Billion Mrd Mrd. Md Mds Milliarden mld млрд млрд.",
    1e12: "T tn Tn trillion Trillion 兆 조",
}
MAGNITUDES = {word: size for size, words in _MAGNITUDES.items() for word in words.split()}

# For each quantity, the size of each unit and its spellings, in lower case.
_QUANTITIES: list[dict[float, str]] = [
    {
        1e-3: "mg",
        1.0: "g gr gram grams г",
        1e3: "kg kgs кг",
        1e6: "t tonne tonnes",
        453.59237: "lb lbs",
        28.349523125: "oz",
    },
    {
        1e-6: "µm μm",
        1e-3: "mm",
        1e-2: "cm см",
        1: "m м",
        1e3: "km kms км",
        0.0254: "in inch inches",
        0.3048: "ft feet",
        1609.344: "mi mile miles",
    },
    {1: "m² m2 sqm ㎡", 1e4: "ha", 1e6: "km² km2", 0.09290304: "sqft ft²"},
    {1: "ml cc", 10: "cl", 100: "dl", 1e3: "l litre litres liter liters", 1e6: "m³ m3"},
    {
        1e-6: "µs μs",
        1e-3: "ms",
        1: "s sec secs second seconds",
        60: "min mins minute minutes",
        3600: "h hr hrs hour hours",
        86_400: "d day days",
        604_800: "week weeks",
        2_629_800: "month months",
        31_557_600: "y yr yrs year years",
    },
    {
        1: "b byte bytes",
        1e3: "kb",
        1e6: "mb",
        1e9: "gb",
        1e12: "tb",
        2**10: "kib",
        2**20: "mib",
        2**30: "gib",
        2**40: "tib",
    },
    {1: "w", 1e3: "kw"},
    {1: "wh", 1e3: "kwh", 1e6: "mwh", 1e9: "gwh"},
    {1: "hz", 1e3: "khz", 1e6: "mhz", 1e9: "ghz"},
    {1: "km/h kmh kph", 1.609344: "mph", 3.6: "m/s"},
    {1: "pa", 100: "hpa mbar", 1e3: "kpa", 1e5: "bar"},
    # Temperatures do not convert by a factor, and these others have nothing to convert to.
    {1: "° °c ℃"},
    {1: "°f ℉"},
    *(
        {1.0: unit}
        for unit in ("kcal", "hp", "bhp", "rpm", "px", "mah", "‰", "x ×", "岁 歳 才 세", "人 名 명")
    ),
]
_UNITS = {
    spelling: (quantity, size)
    for quantity, units in enumerate(_QUANTITIES)
    for size, spellings in units.items()
    for spelling in spellings.split()
}


def is_known_unit(unit: str) -> bool:
    """A capital letter alone is more often part of a name, as in 12B or 4G. b is a flag."""
    return unit.lower() in _UNITS and unit not in set("bBDGHMSTXY")


def conversion(unit: str, target: str) -> float | None:
    """How many of `target` make one `unit`, or None if they measure different things."""
    if unit.removesuffix("s") == target.removesuffix("s") and min(len(unit), len(target)) > 2:
        return 1  # As with 1 room and 2 rooms.
    if {unit, target} == {"S", "H"}:
        return None  # German banks write these for debit and credit.
    quantity, size = _UNITS.get(unit.lower(), (unit, 1))
    target_quantity, target_size = _UNITS.get(target.lower(), (target, 1))
    return size / target_size if quantity == target_quantity else None
