"""Unicode folding, stop words, stemming and custom tokenizers. The core's Normalizer calls them."""

import re
import unicodedata
from collections.abc import Callable, Iterable

import Stemmer

from corymb import _core
from corymb._analysis.diacritics import Restorer, make_restorer
from corymb._arguments import check_type
from corymb._schema.fields import Text
from corymb._schema.schema import Schema


def hierarchical_tokenizer(path: str, separator: str = "/") -> list[str]:
    """Splits a category path into its prefixes, as Lucene's PathHierarchyTokenizer does.

    Args:
        path: A category path, such as "A / B / C".
        separator: The string between the labels of `path`.

    Returns:
        The prefixes from shortest to longest, such as `["A", "A / B", "A / B / C"]`.

    Raises:
        TypeError: `path` or `separator` is not a str.
        ValueError: `path` or `separator` is empty, or `path` exceeds 256 levels or 65,536 bytes.
    """
    return _core.list_path_prefixes(check_type("path", path, str), check_type("separator", separator, str))


#: Soft hyphens, joiners, byte order marks and variation selectors.
_IGNORABLE_CHARACTERS = re.compile(
    "[\u00ad\u180b-\u180d\u200b\u200d\u2060\ufe00-\ufe0f\ufeff\U000e0100-\U000e01ef]"
)


def _fold_case(text: str) -> str:
    folded = unicodedata.normalize("NFKC", _IGNORABLE_CHARACTERS.sub("", text)).casefold()
    # "I" lowercases to "i", but to the dotless i (U+0131) in Turkish, so both fold to "i".
    folded = folded.replace("ı", "i").replace("i\u0307", "i")
    # Case folding can produce text that is not in NFKC, as for "ǰ".
    return unicodedata.normalize("NFKC", folded)


def _fold_turkish_case(text: str) -> str:
    """Like `_fold_case`, but keeps the dotless i distinct. It is the lower case of "I"."""
    composed = unicodedata.normalize("NFKC", _IGNORABLE_CHARACTERS.sub("", text))
    return unicodedata.normalize("NFKC", composed.replace("I", "ı").casefold().replace("i\u0307", "i"))


def _fold_words(fold: Callable[[str], str], words: list[str]) -> list[str]:
    """Folds the words in one call, which is several times faster. No word contains a newline."""
    if fold is _fold_turkish_case:
        return fold("\n".join(words)).split("\n") if words else []
    # The tokenizer has lowercased the ASCII words.
    if "".join(words).isascii():
        return words
    non_ascii_words = [word for word in words if not word.isascii()]
    folded = fold("\n".join(non_ascii_words)).split("\n")
    if len(non_ascii_words) == len(words):
        return folded
    remaining = iter(folded)
    return [word if word.isascii() else next(remaining) for word in words]


#: The accents of Latin, Greek and Cyrillic, and the vowel points of Hebrew and Arabic. Other scripts'
#: combining marks distinguish letters, and are kept.
_ACCENTS = [*range(0x300, 0x370), *range(0x591, 0x5C8), *range(0x64B, 0x653)]
_ACCENT_FOLDING_TABLE = dict.fromkeys(_ACCENTS, "") | {
    # Letters that Unicode doesn't decompose.
    ord(letter): replacement
    for letter, replacement in zip("æœøðđħłþ", ["ae", "oe", "o", "d", "d", "h", "l", "th"], strict=True)
}


def _fold_case_and_accents(text: str) -> str:
    # "й" keeps its breve, because it is a distinct letter that the stemmers depend on.
    parts = (
        unicodedata.normalize("NFD", part).translate(_ACCENT_FOLDING_TABLE)
        for part in _fold_case(text).split("й")
    )
    return unicodedata.normalize("NFC", "й".join(parts))


class LabelNormalizer:
    """The part of `Analyzer` that does not depend on a schema."""

    def fold_labels(self, labels: list[str]) -> list[str]:
        """Applies NFKC and case folding. The core then collapses runs of whitespace."""
        return [
            label.lower() if label.isascii() else _fold_case(label).strip(" ") or label for label in labels
        ]


class Analyzer(LabelNormalizer):
    """Implements the core's `Normalizer` interface. src/bind/normalizer.cpp calls these methods by name.

    `group` is the index of a group of Text fields that share their analysis options.
    """

    def __init__(self, schema: Schema) -> None:
        self._groups: dict[int, tuple[str, Text]] = {}
        for name, field in schema.fields.items():
            if isinstance(field, Text):
                self._groups.setdefault(schema.groups[name], (name, field))
        self._stopwords: dict[int, frozenset[str]] = {}
        self._restorers: dict[int, Restorer | None] = {}
        self._fold_functions: dict[int, Callable[[str], str]] = {}
        for group, (name, field) in self._groups.items():
            stopwords = list(field.stopwords or ())
            if field.language == "turkish" and not field.fold_accents and schema.analyzer_versions[name] > 1:
                self._fold_functions[group], self._restorers[group] = _fold_turkish_case, None
                self._stopwords[group] = frozenset(self.fold_labels(stopwords))
                continue
            self._fold_functions[group] = _fold_case_and_accents if field.fold_accents else _fold_case
            self._restorers[group] = make_restorer(
                field.language, _fold_case_and_accents if field.fold_accents else None
            )
            words = self.fold_labels(stopwords)
            self._stopwords[group] = frozenset(words + self.fold_words(group, words))

    def fold_words(self, group: int, words: list[str]) -> list[str]:
        return _fold_words(self._fold_functions[group], words)

    def analyze_words(self, group: int, words: list[str]) -> list[str]:
        """Returns the index term of each word, or "" for a stop word."""
        language, stopwords = self._groups[group][1].language, self._stopwords[group]
        fold = self._fold_functions[group]
        folded = _fold_words(fold, words)
        # A stemmer must not be shared between threads, and is cheap to create.
        stem_words = Stemmer.Stemmer(language, 0).stemWords if language else list
        restore_diacritics = self._restorers[group]
        stems = (
            stem_words(folded)
            if restore_diacritics is None
            else self.fold_words(group, stem_words(restore_diacritics(folded)))
        )
        # Stop words are matched before accent folding, so that "maïs" is not dropped as "mais", and whichever
        # way a Turkish "i" was capitalized.
        accented_words = (
            folded
            if fold is _fold_case
            else _fold_words(_fold_case, [word.replace("I", "i") for word in words])
        )
        if stopwords.isdisjoint(accented_words) and all(stems):
            return stems
        return [
            "" if accented_word in stopwords else stem or word
            for accented_word, word, stem in zip(accented_words, folded, stems, strict=True)
        ]

    def fold_for_sorting(self, texts: list[str]) -> list[str]:
        return list(map(_fold_case_and_accents, texts))

    def tokenize(self, group: int, texts: list[str]) -> list[list[str]]:
        name, field = self._groups[group]
        assert field.tokenizer is not None
        return [_check_tokens(field.tokenizer(text), name, text) for text in texts]


def _check_tokens(tokens: object, field: str, text: str) -> list[str]:
    if isinstance(tokens, Iterable) and not isinstance(tokens, str):
        tokens = list(tokens)
        if all(isinstance(token, str) for token in tokens):
            return tokens
    raise TypeError(
        f"field {field!r}: the tokenizer must return a list of strings, got {tokens!r:.80} for {text!r:.80}"
    )
