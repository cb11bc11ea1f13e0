"""Numbers as people like to read them."""


def figure(value: float | None, *, digits: int = 4) -> str:
    if value is None:
        return "–"
    if 10**digits <= abs(value) < 1e9:
        return f"{value:,.0f}".replace("-", "−")
    return f"{value + 0.0:,.{min(digits, 4) if abs(value) >= 1e9 else digits}g}".replace("-", "−")


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"
