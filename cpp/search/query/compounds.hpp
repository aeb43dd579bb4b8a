#pragma once

#include <vector>

#include "search/query/spelling.hpp"

namespace corymb {

/// Returns the indexed words that are closed compounds of `token`, as "Kinderfahrrad" is of "Fahrrad". A
/// compound that ends with the token names a kind of it, and has the penalty 1. One that starts with it has
/// the penalty 2.
std::vector<Spelling> find_compounds(const Token& token, const TermDictionary& dictionary);

}  // namespace corymb
