"""What a customer gets back."""

RESTOCKING_FEE = 50


def refund(price: str, quantity: int) -> int:
    paid = int(float(price) * 100) * quantity
    return max(paid - RESTOCKING_FEE, 0)
