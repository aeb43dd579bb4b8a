"""Selects the best passage of a text and marks the query's matches in it."""

import re
from collections.abc import Callable, Sequence
from operator import itemgetter

#: The begin and end character offsets of a match, and the index of the query term that it matches.
type MatchSpan = tuple[int, int, int]

_ELLIPSIS = "…"
#: A snippet boundary moves by up to this many characters to avoid splitting a word.
_MAX_BOUNDARY_SHIFT = 24
_UP_TO_FIRST_SPACE = re.compile(r"\S*\s+")
_UP_TO_LAST_SPACE = re.compile(r".*\S(?=\s)", re.DOTALL)


def _find_best_passage(match_spans: Sequence[MatchSpan], length: int) -> tuple[int, int]:
    """Returns the offsets of the passage of at most `length` characters with the most distinct terms.

    Ties go to the passage with more matches, and then to the earlier one.
    """
    best_passage = 0, 0
    term_counts = dict.fromkeys(map(itemgetter(2), match_spans), 0)
    first_span = distinct_count = best_distinct_count = best_span_count = 0
    for last_span, (_, end, term_index) in enumerate(match_spans):
        distinct_count += not term_counts[term_index]
        term_counts[term_index] += 1
        while first_span < last_span and end - match_spans[first_span][0] > length:
            removed_term = match_spans[first_span][2]
            term_counts[removed_term] -= 1
            distinct_count -= not term_counts[removed_term]
            first_span += 1
        if distinct_count > best_distinct_count or (
            distinct_count == best_distinct_count and last_span - first_span > best_span_count
        ):
            best_passage, best_distinct_count, best_span_count = (
                (match_spans[first_span][0], end),
                distinct_count,
                last_span - first_span,
            )
    return best_passage


def _select_window(text: str, match_spans: Sequence[MatchSpan], length: int) -> tuple[int, int]:
    if len(text) <= length:
        return 0, len(text)
    passage_begin, passage_end = _find_best_passage(match_spans, length)
    context_length = max(0, length - (passage_end - passage_begin))
    begin = min(passage_begin, max(0, min(passage_begin - context_length // 3, len(text) - length)))
    end = min(len(text), max(passage_end, begin + length))
    if begin > 0 and (
        boundary := _UP_TO_FIRST_SPACE.match(text, begin - 1, min(passage_begin, begin + _MAX_BOUNDARY_SHIFT))
    ):
        begin = boundary.end()
    if end < len(text) and (
        boundary := _UP_TO_LAST_SPACE.match(
            text, max(begin, passage_end - 1, end - _MAX_BOUNDARY_SHIFT), end + 1
        )
    ):
        end = boundary.end()
    return begin, end


def make_snippet(
    text: str,
    match_spans: Sequence[MatchSpan],
    length: int,
    before: str,
    after: str,
    escape: Callable[[str], str],
) -> str:
    """Builds a snippet of about `length` characters. `match_spans` are sorted by offset and may overlap."""
    begin, end = _select_window(text, match_spans, length)
    merged_spans: list[list[int]] = []
    for span_begin, span_end, _ in match_spans:
        if span_begin < begin or span_end > end:
            continue
        if merged_spans and span_begin <= merged_spans[-1][1]:
            merged_spans[-1][1] = max(merged_spans[-1][1], span_end)
        else:
            merged_spans.append([span_begin, span_end])
    pieces = [_ELLIPSIS] if begin > 0 else []
    for span_begin, span_end in merged_spans:
        pieces += escape(text[begin:span_begin]), before, escape(text[span_begin:span_end]), after
        begin = span_end
    return "".join([*pieces, escape(text[begin:end]), _ELLIPSIS if end < len(text) else ""])
