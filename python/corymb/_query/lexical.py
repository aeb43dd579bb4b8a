"""Keyword and category queries. Their scores are exact, and they can be summed and used as filters."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from corymb import _core
from corymb._analysis.paths import CategoryPath
from corymb._analysis.synonyms import SynonymRules, Synonyms
from corymb._arguments import (
    MAX_COUNT,
    check_choice,
    check_float,
    check_int,
    check_optional_name,
    check_type,
    set_frozen_fields,
)
from corymb._query.base import MAX_WEIGHT, Query, QueryContext
from corymb._query.field_weights import TextFields, lower_fields, parse_fields
from corymb._query.filters import Filter, SynonymAnalyzer

MAX_CLAUSES = 10_000
MAX_SLOP = 100

_FUZZINESS = {False: _core.Fuzziness.NEVER, True: _core.Fuzziness.IF_ABSENT, "always": _core.Fuzziness.ALWAYS}


class LexicalQuery(Query, Filter):
    """A query with exact scores, which can be weighted, summed and used as a filter."""

    __array_ufunc__ = None

    @abstractmethod
    def _lower_clauses(
        self, weight: float, default_widen: int, analyze_synonyms: SynonymAnalyzer
    ) -> list[_core.Clause]: ...

    def _get_summands(self) -> tuple[tuple[float, LexicalQuery], ...]:
        return ((1.0, self),)

    def _lower(self, context: QueryContext) -> _core.Query:
        return _core.Query.make_sum(self._lower_clauses(1.0, MAX_COUNT, context.analyze_synonyms))

    def _lower_filter(self, analyze_synonyms: SynonymAnalyzer) -> _core.Filter:
        return _core.Filter.make_sum(self._lower_clauses(1.0, 0, analyze_synonyms))

    def __add__(self, other: LexicalQuery) -> LexicalQuery:
        if not isinstance(other, LexicalQuery):
            raise TypeError(
                f"the operands of + must be Match, Phrase or Category, got {type(other).__name__}; "
                "use Hybrid to combine other queries"
            )
        return Sum(self._get_summands() + other._get_summands())

    def __radd__(self, other: int) -> LexicalQuery:
        """Lets the built-in `sum` start from 0."""
        return self if isinstance(other, int) and other == 0 else NotImplemented

    def __mul__(self, factor: float) -> LexicalQuery:
        factor = _check_weight(factor)
        return Sum(tuple((_check_weight(factor * weight), query) for weight, query in self._get_summands()))

    __rmul__ = __mul__


def _check_weight(value: object) -> float:
    return check_float("a weight", value, -MAX_WEIGHT, MAX_WEIGHT)


@dataclass(frozen=True)
class Sum(LexicalQuery):
    summands: tuple[tuple[float, LexicalQuery], ...]

    def __post_init__(self) -> None:
        check_int("the number of queries in a sum", len(self.summands), 1, MAX_CLAUSES)

    def _get_summands(self) -> tuple[tuple[float, LexicalQuery], ...]:
        return self.summands

    def _lower_clauses(
        self, weight: float, default_widen: int, analyze_synonyms: SynonymAnalyzer
    ) -> list[_core.Clause]:
        clause_count = sum(
            len(query.paths) if isinstance(query, Category) else 1 for _, query in self.summands
        )
        check_int("the number of queries and paths in a sum", clause_count, 1, MAX_CLAUSES)
        return [
            clause
            for relative_weight, query in self.summands
            for clause in query._lower_clauses(weight * relative_weight, default_widen, analyze_synonyms)
        ]


@dataclass(frozen=True)
class Match(LexicalQuery):
    """A keyword query, scored by BM25F.

    If a word expands to several terms, such as corrections or synonyms, only the best term scores.

    Args:
        text: The words to search for. It is never parsed as syntax.
        fields: The Text fields to search, all by default: a name, a list of names, or `{name: weight}` with
            weights that replace the schema's.
        require: The minimum number of distinct words to match, excluding stop words: "any", "all" or an int.
        fuzzy: Whether a word that no document contains also matches words within edit distance 1 if it has 4
            to 7 characters, or 2 if it has more. "always" expands every word.
        prefix: Whether to match the last word as a prefix.
        synonyms: A `Synonyms`, or the rules to create one from.

    Raises:
        TypeError: An argument or a weight has the wrong type.
        ValueError: `fields` is empty, a weight is not between 1e-6 and 1e6, or `require` or `fuzzy` is
            invalid.
    """

    text: str
    _: KW_ONLY
    fields: TextFields | None = None
    require: str | int = "any"
    fuzzy: bool | Literal["always"] = False
    prefix: bool = False
    synonyms: SynonymRules | None = None

    def __post_init__(self) -> None:
        check_type("text", self.text, str)
        if isinstance(self.fuzzy, str):
            check_choice("fuzzy", self.fuzzy, ["always"])
        else:
            check_type("fuzzy", self.fuzzy, bool)
        check_type("prefix", self.prefix, bool)
        self._get_min_should_match()
        if self.fields is not None:
            set_frozen_fields(self, fields=parse_fields(self.fields))
        if self.synonyms is not None and not isinstance(self.synonyms, Synonyms):
            set_frozen_fields(self, synonyms=Synonyms(self.synonyms))

    def _get_min_should_match(self) -> int:
        if isinstance(self.require, str):
            return 1 if check_choice("require", self.require, ("any", "all")) == "any" else MAX_COUNT
        return check_int("require", self.require, 1)

    def _lower_clauses(
        self, weight: float, default_widen: int, analyze_synonyms: SynonymAnalyzer
    ) -> list[_core.Clause]:
        synonyms = analyze_synonyms(self.synonyms) if isinstance(self.synonyms, Synonyms) else None
        fields, min_should_match = lower_fields(self.fields), self._get_min_should_match()
        return [
            _core.Clause.make_match(
                weight, self.text, fields, min_should_match, _FUZZINESS[self.fuzzy], self.prefix, synonyms
            )
        ]


@dataclass(frozen=True)
class Phrase(LexicalQuery):
    """A query for words that occur in order within one string of one field.

    Args:
        text: The words to search for. Stop words must match too.
        fields: The Text fields to search, with or without weights, as in `Match`.
        slop: The maximum total difference between the word gaps in the document and those in `text`.

    Raises:
        TypeError: An argument or a weight has the wrong type.
        ValueError: `fields` is empty, a weight is not between 1e-6 and 1e6, or `slop` is not from 0 to 100.
    """

    text: str
    _: KW_ONLY
    fields: TextFields | None = None
    slop: int = 0

    def __post_init__(self) -> None:
        check_type("text", self.text, str)
        set_frozen_fields(
            self, fields=parse_fields(self.fields), slop=check_int("slop", self.slop, 0, MAX_SLOP)
        )

    def _lower_clauses(
        self, weight: float, default_widen: int, analyze_synonyms: SynonymAnalyzer
    ) -> list[_core.Clause]:
        return [_core.Clause.make_phrase(weight, self.text, lower_fields(self.fields), self.slop)]


@dataclass(frozen=True, init=False)
class Category(LexicalQuery):
    """A query that scores documents by the similarity of their category paths to `path`.

    Args:
        path: A string or a tuple of labels. With a list of paths or `{path: weight}`, the scores are summed.
        field: The Taxonomy field, if the index has several.
        widen: Selects the ancestor of `path` whose subtree matches: 0 is `path` itself, 1 is its parent, and
            so on. None selects the top-level ancestor in a query, and `path` itself in a filter.

    Raises:
        TypeError: An argument, a path or a weight has the wrong type.
        ValueError: There are no paths or over 10,000, a weight is out of range, or `widen` is negative.
    """

    paths: tuple[tuple[CategoryPath, float], ...]
    field: str | None
    widen: int | None

    def __init__(
        self,
        path: CategoryPath | list[CategoryPath] | Mapping[CategoryPath, float],
        *,
        field: str | None = None,
        widen: int | None = None,
    ) -> None:
        if isinstance(path, Mapping):
            paths = tuple((item, _check_weight(weight)) for item, weight in path.items())
        else:
            paths = tuple((item, 1.0) for item in (path if isinstance(path, list) else [path]))
        check_int("the number of paths", len(paths), 1, MAX_CLAUSES)
        for item, _ in paths:
            if not isinstance(item, str | tuple):
                raise TypeError(f"path must be a str or a tuple of labels, got {type(item).__name__}")
        widen = None if widen is None else check_int("widen", widen)
        set_frozen_fields(self, paths=paths, field=check_optional_name("field", field), widen=widen)

    def _lower_clauses(
        self, weight: float, default_widen: int, analyze_synonyms: SynonymAnalyzer
    ) -> list[_core.Clause]:
        widen = default_widen if self.widen is None else self.widen
        return [
            _core.Clause.make_category(weight * relative_weight, path, self.field, widen)
            for path, relative_weight in self.paths
        ]
