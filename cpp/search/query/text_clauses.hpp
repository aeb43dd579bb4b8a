#pragma once

#include "search/query/clause_builder.hpp"
#include "search/query/min_should_match_builder.hpp"

namespace corymb {

/// Adds the clauses of `match` for the text group of `dictionary`. Unless `operands` is null, reports each
/// token and its clause to it.
void add_match_clauses(const Match& match, const TermDictionary& dictionary, ClauseBuilder& builder,
                       MinShouldMatchBuilder* operands);

/// Adds the clause of `phrase` for the text group of `dictionary`.
void add_phrase_clause(const Phrase& phrase, const TermDictionary& dictionary, ClauseBuilder& builder);

}  // namespace corymb
