"""Converts between declared fields and the schema description that the manifest stores."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

from corymb import _core
from corymb._arguments import check_type
from corymb._errors import CorruptIndexError, FormatVersionError
from corymb._schema.fields import DefaultMetric, Field, Taxonomy, Text, Vector
from corymb._schema.secrets import strip_secrets
from corymb._schema.stopwords import STOPWORDS

type Callables = Callable[..., Any] | Mapping[str, Callable[..., Any]] | None

_FIELD_CLASSES: dict[str, type[Field]] = {"Text": Text, "Taxonomy": Taxonomy, "Vector": Vector}
#: The analyzer version of a new Text field. A stored field that records none has version 1.
_ANALYZER_VERSION = 2
_CALLABLE_OPTIONS = ("tokenizer", "embedder")
#: These are omitted from the description while they are None, as in the schemas that predate them.
_GRAPH_OPTIONS = ("m", "ef_construction")
#: The suffix of a `SentenceEmbedder`'s stored name if that name covers every option that affects the vectors.
#: A name stored without it omits the `*_kwargs` options.
_EXACT_NAME_SUFFIX = " [exact]"


@dataclass(frozen=True)
class MissingCallable:
    """A placeholder for a tokenizer or embedder that was not passed when the index was opened."""

    option: str
    name: str

    def __call__(self, *_: object) -> NoReturn:
        raise ValueError(
            f"this index requires its {self.option} ({self.name}): pass {self.option}= when opening it"
        )


def get_declared_name(function: object) -> str | None:
    """Returns the `name` attribute of `function` without secrets, or None if it is not a string."""
    name = getattr(function, "name", None)
    return strip_secrets(name) if isinstance(name, str) else None


def get_callable_name(function: object) -> str:
    """Returns the name under which an index records `function`."""
    if isinstance(function, functools.partial):
        return get_declared_name(function) or get_callable_name(function.func)
    qualified_name = str(getattr(function, "__qualname__", type(function).__qualname__))
    return get_declared_name(function) or qualified_name.rpartition("<locals>.")[2]


def make_embedder_mismatch_error(field: str, recorded: str, evidence: str) -> ValueError:
    return ValueError(
        f"field {field!r} was embedded by {recorded!r}, but {evidence}. Vectors of two models can't be "
        f"compared. If it is the same model, pass corymb.models.Embedder(it, name={recorded!r})"
    )


def _get_legacy_name(embedder: object) -> str | None:
    """Returns the name that a `SentenceEmbedder` has in a manifest without `_EXACT_NAME_SUFFIX`."""
    name = getattr(embedder, "_legacy_name", None)
    return name if isinstance(name, str) else None


def _resolve_metric(name: str, field: Vector) -> str:
    if not isinstance(field.metric, DefaultMetric):
        return field.metric
    metric = getattr(field.embedder, "similarity_fn_name", None)
    if not isinstance(metric, str):
        return str(field.metric)
    if metric not in ("cosine", "dot", "euclidean"):
        raise ValueError(
            f"field {name!r}: the embedder's similarity_fn_name {metric!r} is not supported; "
            "pass metric='cosine', 'dot' or 'euclidean'"
        )
    return metric


def _check_ignored_options(name: str, field: Text) -> None:
    """Rejects options of a new field that would have no effect. Stored fields are not checked."""
    default = Text()
    if field.scoring == "tfidf" and (field.k1, field.b) != (default.k1, default.b):
        raise ValueError(f"field {name!r}: k1 and b have no effect with scoring='tfidf'")
    if field.tokenizer is not None and (
        field.fold_accents
        or field.language not in (None, default.language)
        or (field.stopwords and set(field.stopwords) != set(STOPWORDS.get(field.language, ())))
    ):
        raise ValueError(
            f"field {name!r}: language, stopwords and fold_accents have no effect with a tokenizer, "
            "which replaces all analysis"
        )


def _resolve_defaults(name: str, field: Field, fields: Mapping[str, Field]) -> Field:
    """Returns `field` with explicit defaults, so that a change of defaults cannot affect a stored index."""
    if isinstance(field, Text):
        _check_ignored_options(name, field)
    if isinstance(field, Text) and field.stopwords is None:
        return dataclasses.replace(field, stopwords=STOPWORDS.get(field.language, ()))
    if isinstance(field, Vector) and field.embedder is not None:
        text_fields = [other for other in fields if isinstance(fields[other], Text)]
        if not field.source and not text_fields:
            raise ValueError(f"field {name!r}: an embedder requires source= or a Text field")
        field = dataclasses.replace(field, source=field.source or text_fields)
    if isinstance(field, Vector):
        return dataclasses.replace(field, metric=_resolve_metric(name, field))
    if not isinstance(field, Field):
        raise TypeError(f"field {name!r} must be Text(), Taxonomy() or Vector(), got {field!r}")
    return field


def _read_text_groups(description: dict[str, Any]) -> dict[str, int]:
    return {name: options["group"] for name, options in description["fields"].items() if "group" in options}


@dataclass(repr=False, eq=False)
class Schema:
    """The declared fields of an index, with their tokenizers and embedders."""

    fields: dict[str, Field]
    id_field: str
    stores_documents: bool
    #: The text group of each Text field. The fields of a group have equal options, except for their weights.
    groups: dict[str, int]
    #: The fields whose embedder was passed on opening, but has no identifying name: "<lambda>", for example.
    unverified_fields: set[str] = dataclasses.field(default_factory=set)
    #: The stored fields whose recorded embedder name covers every option that affects the vectors.
    exact_embedder_names: set[str] = dataclasses.field(default_factory=set)
    #: The analyzer version of each Text field. It is not an option of `Text`, so that a new index that is
    #: declared with the fields of an old one gets the current version.
    analyzer_versions: dict[str, int] = dataclasses.field(default_factory=dict)

    @classmethod
    def declare(cls, fields: Mapping[str, Field], id_field: str, *, stores_documents: bool) -> Schema:
        """Validates the fields of a new index, and assigns their text groups."""
        if not isinstance(fields, Mapping):
            raise TypeError(f"the schema must be a dict of fields, got {type(fields).__name__}")
        check_type("id_field", id_field, str)
        resolved = {
            check_type("a field's name", name, str): _resolve_defaults(name, fields[name], fields)
            for name in fields
        }
        # The core sees only the names of tokenizers, which need not be unique. It never merges fields whose
        # declared groups differ, so declare one group for each distinct tokenizer.
        tokenizers = {name: field.tokenizer for name, field in resolved.items() if isinstance(field, Text)}
        tokenizer_list = list(tokenizers.values())
        groups = {name: tokenizer_list.index(tokenizer) for name, tokenizer in tokenizers.items()}
        schema = cls(resolved, id_field, stores_documents, groups)
        schema.analyzer_versions = dict.fromkeys(groups, _ANALYZER_VERSION)
        schema.groups = _read_text_groups(_core.declare_schema(schema.describe()))
        return schema

    def describe(self) -> dict[str, Any]:
        """Returns the description that the core parses and the manifest stores."""
        fields = {}
        for name, field in self.fields.items():
            options = {
                key: get_callable_name(value) if callable(value) else value
                for key, value in vars(field).items()
                if value is not None or key not in _GRAPH_OPTIONS
            }
            if isinstance(field, Vector) and _get_legacy_name(field.embedder):
                options["embedder"] += _EXACT_NAME_SUFFIX
            options["kind"] = next(kind for kind in _FIELD_CLASSES if isinstance(field, _FIELD_CLASSES[kind]))
            if name in self.groups:
                options["group"] = self.groups[name]
                if self.analyzer_versions[name] > 1:
                    options["analyzer_version"] = self.analyzer_versions[name]
            fields[name] = options
        return {"fields": fields, "id_field": self.id_field, "stores_documents": self.stores_documents}

    @classmethod
    def read(cls, description: dict[str, Any], **callables: Callables) -> Schema:
        """Restores a schema. Each keyword is one callable for all fields, or a dict by field name."""
        try:
            schema = cls(
                {}, description["id_field"], description["stores_documents"], _read_text_groups(description)
            )
            for name, stored in description["fields"].items():
                options = dict(stored)
                kind = _FIELD_CLASSES[options.pop("kind")]
                if kind is Text:
                    del options["group"]
                    schema.analyzer_versions[name] = options.pop("analyzer_version", 1)
                for option in _CALLABLE_OPTIONS:
                    if options.get(option) is not None:
                        recorded = options[option].removesuffix(_EXACT_NAME_SUFFIX)
                        if recorded != options[option]:
                            schema.exact_embedder_names.add(name)
                        options[option] = MissingCallable(option, strip_secrets(recorded))
                schema.fields[name] = kind(**options)
        except ValueError as error:
            raise FormatVersionError(
                f"the index requires a newer version of corymb or PyStemmer: {error}"
            ) from error
        except (AttributeError, KeyError, TypeError) as error:
            raise CorruptIndexError(f"the index's schema can't be read: {error}") from error
        for option, supplied in callables.items():
            if supplied is not None:
                schema._attach_callables(option, supplied)
        return schema

    def get_callables(self, option: str) -> dict[str, Any]:
        """Returns the callables of `option` ("tokenizer" or "embedder") by field name."""
        by_field = {name: getattr(field, option, None) for name, field in self.fields.items()}
        return {name: function for name, function in by_field.items() if function is not None}

    def get_callable_arguments(self) -> dict[str, Callables]:
        """Returns the keyword arguments that reopen the index with its current callables."""
        return {option: self.get_callables(option) for option in _CALLABLE_OPTIONS}

    def _attach_callables(
        self, option: str, supplied: Callable[..., Any] | Mapping[str, Callable[..., Any]]
    ) -> None:
        """Replaces the `MissingCallable` placeholders of `option` by the `supplied` callables."""
        placeholders = self.get_callables(option)
        if not isinstance(supplied, Mapping):
            if not placeholders:
                raise ValueError(f"{option}= was passed, but the index was created without one")
            if len(set(placeholders.values())) > 1:
                raise ValueError(
                    f"the index has several {option}s: pass a dict with the keys {list(placeholders)}"
                )
            supplied = dict.fromkeys(placeholders, supplied)
        for name, function in supplied.items():
            if name not in placeholders:
                raise ValueError(f"field {name!r} was created without {option}=")
            if option == "embedder":
                recorded, supplied_name = placeholders[name].name, get_callable_name(function)
                legacy_name = None if name in self.exact_embedder_names else _get_legacy_name(function)
                if recorded not in (supplied_name, legacy_name):
                    raise make_embedder_mismatch_error(name, recorded, f"embedder= is {supplied_name!r}")
                if get_declared_name(function) is None:
                    self.unverified_fields.add(name)
            change: dict[str, Any] = {option: function}
            self.fields[name] = dataclasses.replace(self.fields[name], **change)
