"""Reference text analysis, for precomposed scripts with spaces and for numbers without commas."""

import functools
import itertools
import re
import unicodedata
from typing import NamedTuple

import Stemmer

LUCENE_STOPWORDS = (
    "a an and are as at be but by for if in into is it no not of on or such "
    "that the their then there these they this to was will with"
).split()

LETTER, ALPHANUMERIC = r"[^\W\d_]", r"[^\W_]"
WORD = (
    rf"(?=_*{ALPHANUMERIC})(?:\w|(?<=\d)\.(?=\d)|(?<={LETTER})&(?={LETTER}))+"
    rf"(?:\+\+(?!{LETTER}|\+)|\+(?!{ALPHANUMERIC}|\+)|#(?!{ALPHANUMERIC}|#))?"
    rf"(?:['’][a-zA-Z](?!{ALPHANUMERIC}|['’]{LETTER}))?"
)
MAX_PART_COUNT = 8


class Token(NamedTuple):
    #: Folded, and without a possessive suffix.
    word: str
    #: None for a stop word that is not indexed.
    term: str | None
    is_stop_word: bool = False
    #: The token as it is in the text.
    text: str = ""


class DerivedToken(NamedTuple):
    token: Token
    derivation: str
    #: The (position, part) at which the token starts, and at which the next one would start.
    start: tuple[int, int]
    end: tuple[int, int]


class Analysis(NamedTuple):
    tokens: list[Token]
    derived_tokens: list[DerivedToken]


def fold_case(text):
    return unicodedata.normalize(
        "NFKC", unicodedata.normalize("NFKC", text).casefold().replace("i\u0307", "i")
    )


def strip_possessive(word):
    return re.sub("['’][sS]$", "", word)


def make_token(text, field, version):
    if field.tokenizer is not None:
        return Token(text, text, False, text)
    default = LUCENE_STOPWORDS if field.language == "english" else ()
    word = fold_case(strip_possessive(text))
    if word in (default if field.stopwords is None else field.stopwords):
        if strip_possessive(text) != text:
            return Token(word, word, False, text)
        return Token(word, None if version == 1 else f"stop:{word}", True, text)
    term = word.replace("’", "'")
    if field.language and "_" not in word:
        term = Stemmer.Stemmer(field.language, 0).stemWord(term)
    return Token(word, term, False, text)


def make_plain_form(text):
    decomposed = unicodedata.normalize("NFD", strip_possessive(text))
    return re.sub("[_&+#'’\u0300-\u036f]", "", decomposed)


def split_parts(word):
    """Splits at connectors, between letters and digits, and at changes of case."""
    parts = []
    for piece in re.findall(rf"(?:{ALPHANUMERIC}|\.)+", re.sub("['’].$", "", word)):
        shape = "".join("a" if char.islower() else "A" if char.isupper() else "0" for char in piece)
        boundaries = re.finditer("(?<=0)(?=[aA])|(?<=[aA])(?=0)|(?<=a)(?=A)|(?<=A)(?=Aaa)", shape)
        offsets = [0, *(boundary.start() for boundary in boundaries), len(piece)]
        parts += [piece[begin:end] for begin, end in itertools.pairwise(offsets)]
    return parts


def can_join(words):
    joined_size = len("".join(words).encode())
    return joined_size >= 6 or not any(
        a[-1].isdigit() and b[0].isdigit() for a, b in itertools.pairwise(words)
    )


@functools.cache
def analyze_text(text, field, version=2):
    if field.tokenizer is not None or version == 1:
        words = field.tokenizer(text) if field.tokenizer else re.findall(f"{ALPHANUMERIC}+", text)
        return Analysis([make_token(word, field, version) for word in words if word], [])
    tokens, derived_tokens = [], []

    def derive_token(source, derivation, start, end):
        token = make_token(make_plain_form(source), field, version)
        derived_tokens.append(DerivedToken(token, derivation, start, end))

    compounds, previous_end = [], None
    for match in re.finditer(WORD, text):
        is_linked = previous_end == match.start() - 1 and text[previous_end] in "-.'’" and match[0][0] != "_"
        if not is_linked:
            compounds.append([])
        compounds[-1].append(match[0])
        previous_end = match.end()
    for words in compounds:
        first_position = len(tokens)
        for position, word in enumerate(words, first_position):
            tokens.append(make_token(word, field, version))
            if make_plain_form(word) != strip_possessive(word):
                derive_token(word, "plain", (position, 0), (position + 1, 0))
            parts = split_parts(word)
            for index, part in enumerate(parts if 1 < len(parts) <= MAX_PART_COUNT else ()):
                end = (position, index + 1) if index + 1 < len(parts) else (position + 1, 0)
                derive_token(part, "part", (position, index), end)
        bases = list(map(strip_possessive, words))
        if 1 < len(words) <= MAX_PART_COUNT and "_" not in "".join(words) and can_join(bases):
            derive_token(
                "".join(map(make_plain_form, words)), "joined", (first_position, 0), (len(tokens), 0)
            )
    return Analysis(tokens, derived_tokens)
