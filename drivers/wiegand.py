"""A card number as the bits that an access panel expects."""

NUMBER_BITS = 16  # below the facility code
_BARE_BITS = 32  # the one format without parity


def card_data(card: str, bits: int, facility_code: int | None) -> bytes | None:
    """Padded on the right to whole bytes. None if the number does not fit."""
    if not (card.isascii() and card.isdigit()):
        return None
    value, width = int(card), bits if bits == _BARE_BITS else bits - 2
    if value >> (width if facility_code is None else NUMBER_BITS):
        return None
    value |= (facility_code or 0) << NUMBER_BITS
    if bits != _BARE_BITS:
        upper, lower = divmod(value, 1 << width // 2)
        even, odd = upper.bit_count() % 2, 1 - lower.bit_count() % 2
        value = (even << width | value) << 1 | odd
    padding = -bits % 8
    return (value << padding).to_bytes((bits + padding) // 8)
