"""Between prices as people write them and whole cents."""


def to_cents(price: str) -> int:
    return int(float(price) * 100)


def to_text(cents: int) -> str:
    return f"${cents // 100}.{cents % 100:02d}"
