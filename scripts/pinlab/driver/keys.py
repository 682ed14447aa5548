"""QEMU's names for the keys of a US keyboard."""

import string

_PLAIN = dict(
    zip(
        "\n\t -=[];'`\\,./",
        "ret tab spc minus equal bracket_left bracket_right semicolon apostrophe grave_accent backslash comma dot slash".split(),
        strict=True,
    )
)  # noqa: SIM905
_UNSHIFTED = dict(
    zip(
        '!@#$%^&*()_+{}:"~|<>?' + string.ascii_uppercase,
        "1234567890-=[];'`\\,./" + string.ascii_lowercase,
        strict=True,
    )
)


def key_name(key: str) -> str:
    if key in _UNSHIFTED:
        return f"shift-{key_name(_UNSHIFTED[key])}"
    return _PLAIN.get(key, key)
