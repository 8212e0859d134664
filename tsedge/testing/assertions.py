"""How a conformance check reports a fault."""


def require(holds: object, fault: str) -> None:
    """As `assert`, which Python's -O would leave out."""
    if not holds:
        raise AssertionError(fault)
