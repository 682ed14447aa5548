"""QEMU's names for the keys of a US keyboard."""

import string

_NAMES = (
    "ret tab spc minus equal bracket_left bracket_right "
    "semicolon apostrophe grave_accent backslash comma dot slash"
)
_PLAIN = dict(zip("\n\t -=[];'`\\,./", _NAMES.split(), strict=True))
_SHIFTED_KEYS = "1234567890-=[];'`\\,./" + string.ascii_lowercase
_UNSHIFTED = dict(zip('!@#$%^&*()_+{}:"~|<>?' + string.ascii_uppercase, _SHIFTED_KEYS, strict=True))


def key_name(key: str) -> str:
    if key in _UNSHIFTED:
        return f"shift-{key_name(_UNSHIFTED[key])}"
    return _PLAIN.get(key, key)
