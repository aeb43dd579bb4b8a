"""Reference query expansion: rewrites, compounds, corrections, completions and synonyms."""

import functools
import re
from typing import NamedTuple

from analysis_oracle import Token, analyze_text, can_join, make_token

COMPOUNDING_LANGUAGES = (
    "danish",
    "dutch",
    "estonian",
    "finnish",
    "german",
    "hungarian",
    "norwegian",
    "swedish",
)
MAX_KEYWORD_QUERY_TOKENS = 5


@functools.lru_cache(2**18)
def compute_edit_distance(a, b):
    """Returns the optimal string alignment distance: Levenshtein with adjacent transpositions."""
    if not a or not b:
        return len(a + b)
    distances = [
        compute_edit_distance(a[:-1], b) + 1,
        compute_edit_distance(a, b[:-1]) + 1,
        compute_edit_distance(a[:-1], b[:-1]) + (a[-1] != b[-1]),
    ]
    if len(a) > 1 and a[-2:] == b[-2:][::-1]:
        distances.append(compute_edit_distance(a[:-2], b[:-2]) + 1)
    return min(distances)


def get_max_edits(word):
    return 0 if re.fullmatch("[0-9.,]+", word) or len(word) < 4 else 1 if len(word) < 8 else 2


def compute_expansion_cost(query_word, word, max_edits, is_prefix):
    """Returns the edit distance, plus 1 for a prefix completion, or None if it exceeds `max_edits`."""
    prefixes = [word[:end] for end in range(len(word) + 1)] if is_prefix else [word]
    close_prefixes = [
        prefix
        for prefix in prefixes
        if abs(len(prefix) - len(query_word)) <= max_edits >= compute_edit_distance(query_word, prefix)
    ]
    return min(
        (compute_edit_distance(query_word, prefix) + (prefix != word) for prefix in close_prefixes),
        default=None,
    )


def has_digit(token):
    return bool(re.search("[0-9]", token.word))


class Rewrite(NamedTuple):
    positions: range
    tokens: tuple[Token, ...]
    penalty: int


def find_rewrites(analysis, dictionary):
    """Returns the other spellings of the tokens. `dictionary` is a FieldGroup of all its fields."""
    if not dictionary.has_derived_words:
        return []
    tokens, rewrites = analysis.tokens, {}

    def count_rarest(pieces, is_primary=False):
        return min(dictionary.count_docs(piece.term, is_primary) for piece in pieces)

    def add_rewrite(position, token_count, pieces):
        token, penalty = tokens[position], 1
        if token_count == 1 and count_rarest([token], is_primary=True):
            penalty = 4 if "_" in token.word else 2 if len(pieces) > 1 and not has_digit(token) else 1
        if not all(piece.is_stop_word for piece in pieces):
            rewrite = Rewrite(range(position, position + token_count), tuple(pieces), penalty)
            rewrites.setdefault((position, token_count, *(piece.term for piece in pieces)), rewrite)

    def is_useful_split(doc_count, pieces):
        return (
            doc_count <= 32 and count_rarest(pieces) > 0 and (not doc_count or count_rarest(pieces) <= 1024)
        )

    def try_join(position, joined):
        doc_count = count_rarest([joined], is_primary=True)
        is_common = doc_count * 32 >= max(1, count_rarest(tokens[position:][:2], is_primary=True))
        if is_common:
            add_rewrite(position, 2, [joined])
        return is_common

    parts = {}
    splits_known_words = dictionary.field.positions and len(tokens) <= MAX_KEYWORD_QUERY_TOKENS
    for token, derivation, (position, _), (end_position, _) in analysis.derived_tokens:
        if derivation == "plain" and token.term != tokens[position].term and count_rarest([token]):
            add_rewrite(position, 1, [token])
        elif derivation == "joined" and count_rarest([token], is_primary=not has_digit(token)):
            add_rewrite(position, end_position - position, [token])
        elif derivation == "part":
            pieces = parts[position] = [*parts.get(position, ()), token]
            doc_count = count_rarest([tokens[position]], is_primary=True)
            has_common_parts = has_digit(tokens[position]) and 0 < doc_count <= 8 * count_rarest(pieces, True)
            if end_position > position and (is_useful_split(doc_count, pieces) or has_common_parts):
                add_rewrite(position, 1, pieces)
    for position, token in enumerate(tokens):
        doc_count = count_rarest([token], is_primary=True)
        if position not in parts and not token.is_stop_word and (splits_known_words or not doc_count):
            splits = [
                split for split in list_splits(token.word, dictionary) if is_useful_split(doc_count, split)
            ]
            splits.sort(key=lambda split: -min(len(piece.word.encode()) for piece in split))
            for split in splits[:3]:
                add_rewrite(position, 1, split)
        if position + 1 < len(tokens):
            join_pair(tokens, position, dictionary, try_join)
    return sorted(rewrites.values(), key=lambda rewrite: rewrite.positions.start)


def list_splits(word, dictionary):
    """Returns the ways to write `word` as two words of the documents."""
    pairs = [(word[:offset], word[offset:]) for offset in range(1, len(word))] if 4 <= len(word) <= 32 else []
    splits = [
        [make_token(piece, dictionary.field, 2) for piece in pair]
        for pair in pairs
        if all(piece in dictionary.written_words or dictionary.count_docs(piece) for piece in pair)
        and not (pair[0][-1].isdigit() and pair[1][0].isdigit())
    ]
    return [split for split in splits if dictionary.field.positions or not any(t.is_stop_word for t in split)]


def join_pair(tokens, position, dictionary, try_join):
    left, right = tokens[position : position + 2]
    max_stop_word_count = 1 if len(tokens) <= MAX_KEYWORD_QUERY_TOKENS else 0
    if left.is_stop_word + right.is_stop_word > max_stop_word_count or not can_join([left.word, right.word]):
        return
    word, right_stem = left.word + right.word, right.word if right.is_stop_word else right.term
    left_stems = [left.word] if left.word.isascii() or left.is_stop_word else [left.word, left.term]
    if any(try_join(position, Token(word, left_stem + right_stem)) for left_stem in left_stems):
        return
    if len(tokens) > MAX_KEYWORD_QUERY_TOKENS:
        return
    joined = make_token(word, dictionary.field, 2)
    removed_size = len((left.word + right_stem).encode()) - len(joined.term.encode())
    if (left.word + right_stem).startswith(joined.term) and 1 <= removed_size <= min(
        3, len(right_stem.encode()) - 3
    ):
        try_join(position, joined)


def rewrite_phrase(tokens, positions, rewrites):
    """Returns the tokens at `positions` with each rewrite applied, and with all that do not overlap."""
    rewrites = [rewrite for rewrite in rewrites if set(rewrite.positions) <= set(positions)]

    def apply_rewrites(applied_rewrites):
        phrase, next_position = [], positions.start
        for rewrite in applied_rewrites:
            if rewrite.positions.start >= next_position:
                phrase += [*tokens[next_position : rewrite.positions.start], *rewrite.tokens]
                next_position = rewrite.positions.stop
        return phrase + tokens[next_position : positions.stop]

    return [apply_rewrites([rewrite]) for rewrite in rewrites[:8]] + [apply_rewrites(rewrites)] * bool(
        rewrites
    )


def find_compounds(token, dictionary):
    """Yields (token, penalty) for each word of the documents that ends or starts with `token`."""
    if (
        dictionary.field.language not in COMPOUNDING_LANGUAGES
        or not dictionary.has_derived_words
        or has_digit(token)
    ):
        return
    for other in dictionary.words:
        has_suffix = any(
            len(suffix) >= 3 and key[3:].endswith(suffix)
            for suffix in (token.term, token.word)
            for key in (other.term, other.word)
        )
        modifier = other.term.removesuffix(token.term) if other.term.endswith(token.term) else ""
        modifiers = [modifier[: len(modifier) - size] for size in range(3) if len(modifier) >= 3 + size]
        if has_suffix and (len(token.word) >= 4 or any(map(dictionary.count_docs, modifiers))):
            yield other, 1
        elif other.word.startswith(token.word) and 4 <= len(token.word) <= len(other.text) - 4:
            yield other, 2


def find_spellings(word, tokens, max_edits, is_prefix):
    """Returns (token, penalty) for each of `tokens` that `word` is corrected or completed to."""
    costs = ((token, compute_expansion_cost(word, token.word, max_edits, is_prefix)) for token in tokens)
    return [(token, cost) for token, cost in costs if cost is not None]


class SynonymRules:
    """The rules of a `cb.Synonyms`, or of None, analyzed for one field."""

    def __init__(self, synonyms, field, version):
        self.rules = []
        for rule in synonyms._rules if synonyms else ():
            targets = [analyze_text(text, field, version).tokens for text in rule.targets]
            if targets := [target for target in targets if not all(token.is_stop_word for token in target)]:
                sources = (analyze_text(text, field, version).tokens for text in rule.sources)
                self.rules += [(source, targets, rule.replaces) for source in sources if source]
        self.one_word_sources = [
            source[0] for source, _, _ in self.rules if len(source) == 1 and not source[0].is_stop_word
        ]

    def find_longest_rule(self, tokens):
        """Returns (length, targets, whether the source is kept) for a prefix of `tokens`, or None."""

        def make_key(span):
            return [token.term or f"stop:{token.word}" for token in span]

        rules = [rule for rule in self.rules if make_key(rule[0]) == make_key(tokens[: len(rule[0])])]
        if not rules:
            return None
        length = max(len(source) for source, _, _ in rules)
        rules = [rule for rule in rules if len(rule[0]) == length]
        targets = [target for _, rule_targets, _ in rules for target in rule_targets]
        return length, targets, not all(replaces for _, _, replaces in rules)
