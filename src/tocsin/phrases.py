"""Numbers as people say them."""


def counted(count: float, noun: str) -> str:
    plural = noun if count == 1 else noun + ("es" if noun.endswith("s") else "s")
    return f"{count:,.0f} {plural}"


def in_a_row(items: list[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def lasting(seconds: float) -> str:
    for unit, size, up_to in (("s", 1, 600), ("min", 60, 180), ("h", 3600, 72)):
        if seconds < size * up_to:
            return f"{figure(seconds / size)} {unit}"
    return f"{figure(seconds / 86_400)} days"


def size(count: float) -> str:
    for unit, factor in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= factor:
            return f"{figure(count / factor)} {unit}"
    return f"{count:.0f} bytes"


def figure(value: float) -> str:
    """Two or three significant digits, and no exponent for large numbers."""
    return f"{value:,.0f}" if abs(value) >= 10 else f"{value:.2g}"
