"""Brute-force reference scoring of a Match."""

import re
from collections import defaultdict

import expansion_oracle as expansion
from analysis_oracle import analyze_text, make_token, strip_possessive


class MatchScorer:
    """Scores the clauses of the Match `query` in the FieldGroup `fields`."""

    def __init__(self, query, fields):
        self.query, self.fields = query, fields
        self.dictionary, *self.other_dictionaries = fields.get_dictionaries()
        analysis = analyze_text(query.text, fields.field, fields.version)
        self.tokens = analysis.tokens
        self.rewrites = expansion.find_rewrites(analysis, self.dictionary)
        self.synonyms = expansion.SynonymRules(query.synonyms, fields.field, fields.version)
        #: Maps a position to the positions and the joined form of its compound.
        self.compounds = {
            position: (range(start[0], end[0]), token)
            for token, derivation, start, end in analysis.derived_tokens
            if derivation == "joined"
            for position in range(start[0], end[0])
        }

    def list_clauses(self):
        """Yields (position, operand key, scores, whether they are added to the total) for each token.

        Repeated tokens have equal keys, and that of a stop word is None. A clause that is no operand has no
        position.
        """
        position = 0
        while position < len(self.tokens):
            rule = self.synonyms.find_longest_rule(self.tokens[position:])
            model_number = None if rule else self._find_model_number(position)
            unit = model_number or range(position, position + (rule[0] if rule else 1))
            anchors = [index for index in unit if not self.tokens[index].is_stop_word] or [unit.start]
            for index in unit:
                token, token_rule = self.tokens[index], rule if index in anchors else None
                key = self._is_searched(token) and (token.term, self._is_prefix(index), bool(token_rule))
                if model_number:
                    scores = self.fields.score_rewritten_phrase(self.tokens, unit, self.rewrites, 0)
                    yield index, key or None, scores, index == unit.start
                    continue
                yield index, key or None, self._score_token(index, token_rule), True
                if not rule and (pair := self._find_letter_pair(index)):
                    yield None, None, self.fields.score_clause(pair, []), True
            position = unit.stop

    def _is_searched(self, token):
        has_only_stop_words = all(other.is_stop_word for other in self.tokens)
        return bool(token.term) and (has_only_stop_words or not token.is_stop_word)

    def _is_prefix(self, position):
        text, token = self.query.text, self.tokens[position]
        is_unfinished = (
            not text.endswith(" ")
            if self.fields.field.tokenizer
            else text.endswith(token.text) and strip_possessive(token.text) == token.text
        )
        return self.query.prefix and position == len(self.tokens) - 1 and is_unfinished

    def _is_indexed(self, token):
        return self.dictionary.count_docs(token.term) > 0 or any(
            other.count_docs(make_token(token.text, other.field, other.version).term)
            for other in self.other_dictionaries
            if self.fields.field.tokenizer is None and other.field.tokenizer is None
        )

    def _find_model_number(self, position):
        positions, joined = self.compounds.get(position, (range(-1), None))
        if positions[:1] != range(position, position + 1) or self._is_prefix(positions[-1]):
            return None
        words = [self.tokens[index].word for index in positions]
        has_mixed_word = any(re.search(r"\d", word) and re.search(r"[^\d.,]", word) for word in words)
        has_ordinary_word = any(re.fullmatch(r"\D{4,}", word) for word in words)
        is_model_number = has_mixed_word and not has_ordinary_word and self._is_indexed(joined)
        return positions if is_model_number and self.query.fuzzy != "always" else None

    def _find_letter_pair(self, position):
        letter, tokens = self.tokens[position], self.tokens
        starts_compound = position in self.compounds and self.compounds[position][0].start == position
        pair = tokens[position:][:2] if starts_compound else tokens[: position + 1][-2:]
        if not letter.term or self._is_searched(letter) or len(letter.text) > 1:
            return None
        is_meaningful = position in self.compounds or letter.text.isupper() or position == len(tokens) - 1
        is_in_keyword_query = (
            sum(token.is_stop_word for token in tokens) == 1
            and len(tokens) <= expansion.MAX_KEYWORD_QUERY_TOKENS
            and (
                self.dictionary.count_docs(pair[0].term) <= 256
                or 4 * self.dictionary.count_docs(letter.term) <= self.dictionary.doc_count
            )
        )
        has_word = not all(token.is_stop_word for token in pair)
        return pair if has_word and (is_meaningful or is_in_keyword_query) else None

    def _score_token(self, position, rule):
        token, dictionary, fuzzy = self.tokens[position], self.dictionary, self.query.fuzzy
        _, targets, keeps_source = rule or (1, [], True)
        rewrites = [rewrite for rewrite in self.rewrites if position in rewrite.positions]
        is_known = rule or any(len(rewrite.tokens) == 1 for rewrite in rewrites) or self._is_indexed(token)
        is_fuzzy = not token.is_stop_word and (fuzzy == "always" or (fuzzy and not is_known))
        is_searched = keeps_source and self._is_searched(token)
        expansions, spellings = [(target, 0) for target in targets], []
        if is_searched:
            expansions += [(rewrite.tokens, rewrite.penalty) for rewrite in rewrites]
            spellings += [] if token.is_stop_word else expansion.find_compounds(token, dictionary)
            positions, joined = self.compounds.get(position, (None, None))
            if joined and self._is_prefix(positions[-1]):
                completions = expansion.find_spellings(joined.word, dictionary.words, 0, True)
                spellings += [(other, penalty + 1) for other, penalty in completions]
        if (is_prefix := self._is_prefix(position)) or (is_fuzzy and keeps_source):
            max_edits = expansion.get_max_edits(token.word) if is_fuzzy else 0
            matches = expansion.find_spellings(token.word, dictionary.words, max_edits, is_prefix)
            completions = expansion.find_spellings(token.word, dictionary.words, 0, True) if is_prefix else []
            if completions and self.fields.version > 1:
                matches = completions + [(other, penalty + 1) for other, penalty in matches]
            if is_fuzzy and not matches and dictionary.has_derived_words:
                matches = expansion.find_spellings(
                    token.term, dictionary.words, expansion.get_max_edits(token.term), False
                )
            spellings += matches
            sources = self.synonyms.one_word_sources
            for source, penalty in expansion.find_spellings(token.word, sources, max_edits, is_prefix):
                _, targets, _ = self.synonyms.find_longest_rule([source])
                expansions += [(target, penalty) for target in targets if source.term != token.term]
        for other, penalty in spellings:
            if not other.is_stop_word and other.term != token.term:
                expansions.append(([other], penalty))
        return self.fields.score_clause([token] if is_searched else [], expansions)


def score_match(query, groups):
    """Returns the score of each id that matches `query` in the FieldGroups in `groups`."""
    total_scores = defaultdict(float)
    # Maps tokenizer -> token position -> one (clause key, matching ids) pair per field group.
    matches_by_tokenizer = defaultdict(lambda: defaultdict(list))
    for fields in groups:
        tokenization = fields.field.tokenizer and fields
        for position, clause_key, scores, is_added in MatchScorer(query, fields).list_clauses():
            if position is not None:
                matches_by_tokenizer[tokenization][position].append((clause_key, set(scores)))
            for id, score in scores.items() if is_added else ():
                total_scores[id] += score
    if query.require in ("any", 1):
        return total_scores
    accepted_ids, has_clauses = set(), False
    for tokens in matches_by_tokenizer.values():
        clauses = defaultdict(set)
        for clause_keys, matches in (zip(*token, strict=True) for token in tokens.values()):
            if all(clause_keys):
                clauses[clause_keys].update(*matches)
        min_should_match = len(clauses) if query.require == "all" else min(query.require, len(clauses))
        has_clauses |= bool(clauses)
        accepted_ids |= {
            id
            for id in total_scores
            if clauses and sum(id in matches for matches in clauses.values()) >= min_should_match
        }
    return {id: score for id, score in total_scores.items() if id in accepted_ids or not has_clauses}
