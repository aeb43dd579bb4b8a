"""A brute-force reference index that scores, filters and sorts a dict of documents in double precision."""

import contextlib
import datetime as dt
import functools
import math
import operator
import unicodedata
from collections import defaultdict

from analysis_oracle import fold_case
from match_oracle import score_match
from text_oracle import FieldGroup, compute_idf

import corymb as cb
from corymb._query import filters as _filters
from corymb._query import lexical as _lexical

COMBINING_MARKS = set(map(chr, range(0x300, 0x370)))
ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@functools.cache
def split_path(path, separator):
    labels = path.split(separator) if isinstance(path, str) else path
    return tuple(fold_case(label.strip()) for label in labels if label.strip())


def parse_weighted_paths(value, separator):
    if isinstance(value, dict):
        return [(split_path(path, separator), weight) for path, weight in value.items()]
    paths = [] if value is None else value if isinstance(value, list) else [value]
    return [(split_path(path, separator), 1) for path in paths]


@functools.cache
def get_common_prefix_length(a, b):
    return max(depth for depth in range(min(len(a), len(b)) + 1) if a[:depth] == b[:depth])


def resolve_field(value, name):
    if isinstance(value, list | tuple):
        return [item for element in value for item in list_values_in_list(element, name)] or None
    if not isinstance(value, dict):
        return None
    if name in value:
        return value[name]
    candidates = (resolve_field(item, rest) for item, rest in list_branches(value, name))
    return next((candidate for candidate in candidates if candidate is not None), None)


def list_branches(value, name):
    prefixes = (key for key in value if isinstance(key, str) and name.startswith(key + "."))
    return [(value[key], name[len(key) + 1 :]) for key in prefixes]


def list_values_in_list(value, name):
    """Returns the flattened values at the dotted path `name` in `value`, which is a list element."""
    if isinstance(value, list | tuple):
        return resolve_field(value, name) or []
    if not isinstance(value, dict):
        return []
    if name in value:
        return list_elements(value[name])
    return next(filter(None, (list_values_in_list(*branch) for branch in list_branches(value, name))), [])


def list_elements(value):
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]


def make_typed_key(value):
    """Returns (type rank, normalized value). The rank defines the sort order between types."""
    if value is None:
        return 0, None
    if isinstance(value, bool):
        return 1, value
    if isinstance(value, int | float):
        return 2, value
    if isinstance(value, str):
        return 3, value
    if isinstance(value, dt.datetime):
        return 5, value if value.tzinfo else value.replace(tzinfo=dt.UTC)
    if isinstance(value, dt.date):
        return 4, value
    if isinstance(value, list | tuple):
        return 6, [make_typed_key(item) for item in value]
    return 7, {key: make_typed_key(item) for key, item in value.items()}


def parse_temporal(operand):
    """Returns `operand` as a date or datetime, or None if it is neither one nor an ISO 8601 string."""
    if isinstance(operand, str):
        for parse in (dt.date.fromisoformat, dt.datetime.fromisoformat):
            with contextlib.suppress(ValueError):
                return parse(operand)
    return operand if isinstance(operand, dt.date) else None


def get_utc_day(value):
    if not isinstance(value, dt.datetime):
        return value.toordinal()
    return (make_typed_key(value)[1] - dt.datetime.min.replace(tzinfo=dt.UTC)).days + 1


def make_comparable_pair(value, operand):
    """Normalizes `value` and `operand` for Python's operators. Returns None if their types differ."""
    if isinstance(value, dt.date) and (temporal := parse_temporal(operand)) is not None:
        if isinstance(value, dt.datetime) != isinstance(temporal, dt.datetime):
            return get_utc_day(value), get_utc_day(temporal)
        operand = temporal
    (kind, value), (operand_kind, operand) = make_typed_key(value), make_typed_key(operand)
    return (value, operand) if kind == operand_kind else None


def is_scalar(value):
    return not isinstance(value, list | tuple | dict)


def evaluate_comparison(value, comparison, operand):
    """Returns whether `value` satisfies `comparison` with `operand`. NaN satisfies no comparison."""
    is_list = isinstance(value, list | tuple)
    if comparison == "contains":
        candidates = value if is_list else []
    else:
        candidates = value if is_list and is_scalar(operand) else [value]
    pairs = filter(None, (make_comparable_pair(candidate, operand) for candidate in candidates))
    if comparison == "startswith":
        return any(isinstance(text, str) and text.startswith(operand) for text in candidates)
    if comparison in ORDERINGS:
        return (
            operand is not None and is_scalar(operand) and any(ORDERINGS[comparison](*pair) for pair in pairs)
        )
    return any(left == right for left, right in pairs)


def select_documents(docs, condition):
    """Returns the ids that match `condition`. Raises TypeError if no value has a comparable type."""
    values = {id: resolve_field(doc, condition.name) for id, doc in docs.items()}
    if condition.comparison == "exists":
        return {id for id, value in values.items() if value is not None}
    operands = condition.values
    if condition.comparison in (*ORDERINGS, "startswith"):
        elements = [item for value in values.values() for item in list_elements(value) if item is not None]
        if condition.comparison == "startswith":
            is_comparable = any(isinstance(item, str) for item in elements)
        else:
            is_comparable = any(
                is_scalar(item) and make_comparable_pair(item, *operands) for item in elements
            )
        if elements and not is_comparable:
            raise TypeError(condition.name)
    elif len(operands) > 100 and all(type(operand) is int for operand in operands):
        accepted = {(2, operand) for operand in operands}  # Fast path for long `isin` lists.
        return {
            id for id, value in values.items() if accepted & set(map(make_typed_key, list_elements(value)))
        }
    return {
        id
        for id, value in values.items()
        if any(evaluate_comparison(value, condition.comparison, operand) for operand in operands)
    }


def fold_for_sorting(text):
    return "".join(
        letter for letter in unicodedata.normalize("NFD", text.casefold()) if letter not in COMBINING_MARKS
    )


def make_sort_key(value, is_descending):
    """Returns the sort key of `value`, or None if it is missing or NaN and therefore sorts last."""
    keys = []
    for item in list_elements(value):
        if isinstance(item, str):
            item = fold_for_sorting(item)
        elif type(item) is dt.date:
            item = dt.datetime.combine(item, dt.time())
        if item is not None and item == item:
            keys.append(make_typed_key(item))
    return (max if is_descending else min)(keys, default=None)


def sort_ids(docs, scores, sort):
    """Returns the ids in `scores`, ordered by the keys in `sort`, then by score."""
    ids = [id for id in docs if id in scores]
    for key in reversed([*sort, "_score"]):
        if key.lstrip("-") == "_score":
            ids.sort(key=scores.get, reverse=True)
            continue
        keys = {id: make_sort_key(resolve_field(docs[id], key.lstrip("-")), key[0] == "-") for id in ids}
        present = sorted((id for id in ids if keys[id] is not None), key=keys.get, reverse=key[0] == "-")
        ids = present + [id for id in ids if keys[id] is None]
    return ids


class Model:
    """The reference model of `corymb.Index`. The insertion order of `docs` is the tie-break order."""

    def __init__(self, schema, rows=(), analyzer_version=2):
        self.schema = schema
        self.analyzer_version = analyzer_version
        self.docs = {}
        self.upsert(rows)

    def upsert(self, rows):
        for row in rows:
            self.docs.pop(row["id"], None)
            self.docs[row["id"]] = dict(row)
        self._cache = {}
        return len(rows)

    def update(self, changes, *, ids=None, where=None):
        targets = self._select_targets(ids, where)
        for id in targets:
            self.docs[id] = {**self.docs[id], **changes}
        self._cache = {}
        return len(targets)

    def delete(self, ids=None, *, where=None):
        targets = self._select_targets(ids, where)
        for id in targets:
            del self.docs[id]
        self._cache = {}
        return len(targets)

    def filter_ids(self, where):
        """Returns the set of ids that match the filter `where`."""
        if where is None:
            return set(self.docs)
        if isinstance(where, _filters.BooleanFilter):
            parts = [self.filter_ids(part) for part in where.operands]
            if where.operation == "all":
                return set.intersection(*parts)
            return set.union(*parts) if where.operation == "any" else set(self.docs).difference(*parts)
        if isinstance(where, _filters.Condition):
            return select_documents(self.docs, where)
        if isinstance(where, _filters.Under):
            where = cb.Category(where.path, field=where.name)
        return set(self._score_query(where, default_widen=0))

    def compute_scores(self, query, where=None):
        """Returns a dict from each matching id to its score, in the order of `docs`."""
        scores = self._score_query(
            cb.Match(query) if isinstance(query, str) else query, default_widen=math.inf
        )
        accepted_ids = self.filter_ids(where)
        return {id: scores[id] for id in self.docs if id in scores and id in accepted_ids}

    def _select_targets(self, ids, where):
        return self.filter_ids(where) if ids is None else set(ids) & set(self.docs)

    def _score_query(self, query, default_widen):
        if isinstance(query, _lexical.Sum):
            parts = [(weight, self._score_query(part, default_widen)) for weight, part in query.summands]
        elif isinstance(query, cb.Match):
            parts = [(1, score_match(query, self.get_field_groups(query.fields)))]
        elif isinstance(query, cb.Phrase):
            parts = [(1, fields.score_phrase(query)) for fields in self.get_field_groups(query.fields)]
        else:
            widen = default_widen if query.widen is None else query.widen
            parts = [(weight, self._score_category(path, query.field, widen)) for path, weight in query.paths]
        total_scores = defaultdict(float)
        for weight, scores in parts:
            for id, score in scores.items():
                total_scores[id] += weight * score
        return total_scores

    def get_field_groups(self, field_names=None):
        groups = defaultdict(list)
        for name, field in self.schema.items():
            if isinstance(field, cb.Text):
                groups[tuple({**vars(field), "weight": 1}.values())].append(name)

        def get_field_group(names, group):
            def get_dictionaries():
                return [get_field_group(other, other) for other in sorted(groups.values(), key=group.__ne__)]

            arguments = self.docs, self.schema, names, get_dictionaries, self.analyzer_version
            return self._get_cached(tuple(names), functools.partial(FieldGroup, *arguments))

        return [
            get_field_group(names, group)
            for group in groups.values()
            if (names := [name for name in group if field_names is None or name in field_names])
        ]

    def _score_category(self, path, name, widen):
        if name is None:
            (name,) = (
                field_name for field_name, field in self.schema.items() if isinstance(field, cb.Taxonomy)
            )
        separator = self.schema[name].separator
        query_labels = split_path(path, separator)
        path_matches = [
            (id, get_common_prefix_length(labels, query_labels), weight)
            for id, labels, weight in self._get_cached(name, lambda: self._list_paths(name, separator))
        ]

        def get_ids_at_depth(min_depth):
            return {id for id, depth, _ in path_matches if depth >= min_depth}

        idfs = [
            compute_idf(len(get_ids_at_depth(level + 1)), len(self.docs))
            for level in range(len(query_labels))
        ]
        scores = dict.fromkeys(get_ids_at_depth(max(1, len(query_labels) - widen)), 0)
        for id, depth, weight in path_matches:
            if id in scores:
                scores[id] = max(scores[id], sum(idfs[:depth]) * weight)
        return scores

    def _list_paths(self, name, separator):
        return [
            (id, *path)
            for id, doc in self.docs.items()
            for path in parse_weighted_paths(doc.get(name), separator)
        ]

    def _get_cached(self, key, factory):
        """Returns the result of `factory()`, cached under `key` until the next write."""
        if key not in self._cache:
            self._cache[key] = factory()
        return self._cache[key]
