"""Brute-force reference scoring of terms and phrases, in double precision."""

import functools
import math
import re
from collections import Counter, defaultdict

import expansion_oracle as expansion
from analysis_oracle import analyze_text


def list_texts(value):
    return [] if value is None else [value] if isinstance(value, str) else value


def compute_idf(doc_frequency, doc_count):
    return math.log(1 + (doc_count - doc_frequency + 0.5) / (doc_frequency + 0.5))


def score_term(field, doc_frequency, doc_count, tf, length, average_length):
    """Returns one term's score. For BM25L and BM25+, the score at `tf` = 0 is subtracted."""
    k1, doc_frequency = field.k1, max(doc_frequency, 1)
    norm = 1 - field.b + (field.b * length / average_length if average_length else 0)
    saturated, shifted = tf / (tf + k1 * norm), tf / max(norm, 1e-30) + 0.5
    return {
        "bm25": compute_idf(doc_frequency, doc_count) * saturated,
        "robertson": max(0, math.log((doc_count - doc_frequency + 0.5) / (doc_frequency + 0.5))) * saturated,
        "atire": math.log(doc_count / doc_frequency) * (k1 + 1) * saturated,
        "bm25l": math.log((doc_count + 1) / (doc_frequency + 0.5))
        * (k1 + 1)
        * (shifted / (k1 + shifted) - 0.5 / (k1 + 0.5)),
        "bm25+": math.log((doc_count + 1) / doc_frequency) * (k1 + 1) * saturated,
        "tfidf": (1 + math.log((doc_count + 1) / (doc_frequency + 1))) * math.sqrt(tf / max(length, tf)),
    }[field.scoring]


def list_positioned_terms(tokens):
    return tuple((position, token.term) for position, token in enumerate(tokens) if token.term)


def compute_min_slop(extents, phrase, end, slop):
    """Returns the minimum slop with which `phrase` continues after its first token, which ends at `end`."""
    if len(phrase) == 1:
        return 0
    expected_skip = phrase[1][0] - phrase[0][0] - 1
    return min(
        (
            abs(start[0] - end[0] + (start[1] > 0 and start != end) - expected_skip)
            + compute_min_slop(extents, phrase[1:], next_end, slop)
            for start, next_end in extents.get(phrase[1][1], ())
            if end <= start and start[0] <= end[0] + expected_skip + slop
        ),
        default=math.inf,
    )


class FieldGroup:
    """Term statistics of the Text fields in `names`, which are scored as one combined field.

    `get_dictionaries` returns a FieldGroup of all fields for each group of the schema, starting with this
    one's. Query expansion uses their vocabulary.
    """

    def __init__(self, docs, schema, names, get_dictionaries, version):
        self.field, self.version, self.get_dictionaries = schema[names[0]], version, get_dictionaries
        self.has_derived_words = version > 1 and self.field.tokenizer is None
        self.doc_count = len(docs)
        #: Each token's count, in which a primary occurrence weighs twice as much as a derived one.
        self.words = Counter()
        #: For each id, a (field weight, extents by term) pair per string.
        self.values = defaultdict(list)
        self.frequencies, self.primary_frequencies = defaultdict(Counter), defaultdict(Counter)
        self.lengths = Counter()
        for id, doc in docs.items():
            for name in names:
                self._add_field(id, schema[name].weight, list_texts(doc.get(name)))
        self.average_length = sum(self.lengths.values()) / max(len(docs), 1)
        self.written_words = {re.sub("[A-Z]", lambda match: match[0].lower(), t.text) for t in self.words}

    def _add_field(self, id, weight, texts):
        derived_counts = Counter()
        for text in texts:
            tokens, derived_tokens = analyze_text(text, self.field, self.version)
            extents = defaultdict(list)
            self.values[id].append((weight, extents))
            for position, token in enumerate(tokens):
                self.words[token] += 2
                self.lengths[id] += 0 if token.is_stop_word else weight
                if token.term:
                    extents[token.term].append(((position, 0), (position + 1, 0)))
                    self.frequencies[token.term][id] += weight
                    self.primary_frequencies[token.term][id] += weight
            for token, derivation, start, end in derived_tokens:
                self.words[token] += 1
                if derivation != "plain" or token.term != tokens[start[0]].term:
                    extents[token.term].append((start, end))
                    derived_counts[token.term] += 1
        for term, count in derived_counts.items():
            self.frequencies[term][id] += weight * count / (count + 2)

    def count_docs(self, term, is_primary=False):
        return len((self.primary_frequencies if is_primary else self.frequencies).get(term, ()))

    def has_phrase(self, tokens):
        return bool(self._count_occurrences(list_positioned_terms(tokens)))

    def _get_doc_frequency(self, term):
        doc_count, primary_count = self.count_docs(term), self.count_docs(term, is_primary=True)
        return doc_count if doc_count > 2 * primary_count else primary_count

    def _count_occurrences(self, phrase, slop=0):
        candidate_ids = set.intersection(*(set(self.frequencies[term]) for _, term in phrase))
        capping_terms = phrase[:1] if slop and self.field.positions else phrase
        max_frequencies = {
            id: min(self.frequencies[term][id] for _, term in capping_terms) for id in candidate_ids
        }
        if len(phrase) == 1 or not self.field.positions:
            return max_frequencies
        phrase_frequencies = Counter()
        for id in candidate_ids:
            for weight, extents in self.values[id]:
                for _, end in extents.get(phrase[0][1], ()):
                    if (distance := compute_min_slop(extents, phrase, end, slop)) <= slop:
                        phrase_frequencies[id] += weight / (1 + distance)
        return {id: min(frequency, max_frequencies[id]) for id, frequency in phrase_frequencies.items()}

    def score_clause(self, original, expansions, slop=None):
        """Returns each document's best score. `expansions` has (tokens, penalty) pairs.

        `original` has the query's own tokens, and is empty if they are not searched for. With `slop`, the
        clause is a phrase, whose idf is summed over them.
        """
        phrases = [
            (phrase, penalty)
            for tokens, penalty in [(original, 0), *expansions]
            if (phrase := list_positioned_terms(tokens))
        ]

        @functools.cache
        def list_doc_frequencies(is_exact):
            if slop is not None:
                tokens = [token for token in original if not token.is_stop_word] or original
                return [self._get_doc_frequency(token.term) for token in tokens]
            doc_frequencies = [
                (len(phrase), min(self._get_doc_frequency(term) for _, term in phrase))
                for phrase, penalty in phrases
                if not (penalty and is_exact and self.version > 1)
            ]
            max_term_df = max((df for length, df in doc_frequencies if length == 1), default=0)
            return [max_term_df or max(df for _, df in doc_frequencies)]

        scores = {}

        def update_scores(frequencies, doc_frequencies, penalty):
            for id, tf in frequencies.items():
                score = sum(
                    score_term(self.field, df, self.doc_count, tf, self.lengths[id], self.average_length)
                    for df in doc_frequencies
                )
                scores[id] = max(scores.get(id, 0), score / 2**penalty)

        for phrase, penalty in phrases:
            frequencies = self._count_occurrences(phrase, slop or 0)
            update_scores(frequencies, list_doc_frequencies(not penalty), penalty)
        terms = list_positioned_terms(original)
        if len(terms) == 1 and self.has_derived_words and all(penalty for _, penalty in phrases[1:]):
            frequencies = self.primary_frequencies[terms[0][1]]
            update_scores(frequencies, [len(frequencies)], 0)
        return scores

    def score_rewritten_phrase(self, tokens, positions, rewrites, slop):
        expansions = [(phrase, 1) for phrase in expansion.rewrite_phrase(tokens, positions, rewrites)]
        return self.score_clause(tokens[positions.start : positions.stop], expansions, slop)

    def score_phrase(self, query):
        if not self.field.positions:
            return {}
        analysis = analyze_text(query.text, self.field, self.version)
        rewrites = expansion.find_rewrites(analysis, self.get_dictionaries()[0])
        return self.score_rewritten_phrase(analysis.tokens, range(len(analysis.tokens)), rewrites, query.slop)
