from cart.money import to_cents


def total(lines: list[tuple[str, int]]) -> int:
    """Each line is a price and a quantity."""
    return sum(to_cents(price) * quantity for price, quantity in lines)
