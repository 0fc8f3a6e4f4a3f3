"""How figures are written, on the page and in the terminal alike."""

VISIT_TITLES = {
    "cross_visit": "Cross-visit pairs",
    "same_visit": "Same-visit pairs",
    "no_session": "Separate captures",
}
UNDEFINED = "-"


def percent(fraction: float | None) -> str:
    return UNDEFINED if fraction is None else f"{fraction:.2%}"


def decimal(value: float | None, places: int = 3) -> str:
    return UNDEFINED if value is None else f"{value:.{places}f}"


def degrees(angle_deg: float) -> str:
    return f"{angle_deg:+g}°" if angle_deg else "0°"
