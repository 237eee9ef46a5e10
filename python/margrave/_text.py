"""Names from users' files, made safe to print."""

# Control characters, line separators, and the marks that reverse the direction of text.
_UNSAFE = [*range(0x20), *range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A)]
_ESCAPES = {code: ascii(chr(code))[1:-1] for code in _UNSAFE}


def printable(text: str) -> str:
    r"""`text` with escapes such as `\t` for whatever would break a line or steer a terminal."""
    return text.translate(_ESCAPES)
