"""Print cpp/analysis/char_classes.inc from this Python's Unicode database."""

import itertools
import sys
import textwrap
import unicodedata

UNSPACED = ("CJK UNIFIED", "CJK COMPATIBILITY IDEOGRAPH", "HIRAGANA", "KATAKANA", "HALFWIDTH KATAKANA")
UNSPACED_SIGNS = "\u3005\u3006\u3007\u303b"
# Half-width voicing signs are letters to Unicode, but normalise to combining marks.
VOICING_SIGNS = "\uff9e\uff9f"
# The soft hyphen and the joiners are invisible, and stand within words.
INVISIBLE = "\u00ad\u200d\u2060"
IDEOGRAPHIC_PLANES = range(0x20000, 0x40000)


def class_of(code: int) -> str:
    char = chr(code)
    kind = unicodedata.category(char)[0]
    if kind == "M" or char in VOICING_SIGNS + INVISIBLE:
        return "M"
    if code in IDEOGRAPHIC_PLANES or char in UNSPACED_SIGNS:
        return "U"
    if kind in "LN":
        return "U" if unicodedata.name(char, "").startswith(UNSPACED) else "L"
    return "S"


def main() -> None:
    runs = itertools.groupby(range(sys.maxunicode + 1), class_of)
    starts = " ".join(f"{{0x{next(codes):X},{name}}}," for name, codes in runs)
    print(f"// Made by tools/make_char_classes.py from Unicode {unicodedata.unidata_version}.")
    print("// Each entry starts a run of one class: Separator, Letter or digit, Mark, or Unspaced script.")
    print("// clang-format off")
    print(textwrap.fill(starts, 110))


if __name__ == "__main__":
    main()
