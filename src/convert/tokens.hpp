#pragma once

#include "convert/values.hpp"

namespace corymb::python {

/// Calls `visit(token)` for each item of `tokens`. Throws TypeError unless it is an ordered collection of
/// strings.
template <class Visit>
void for_each_token(py::handle tokens, const Visit& visit) {
  if (PyUnicode_Check(tokens.ptr()) || PySequence_Check(tokens.ptr()) == 0)
    throw TypeError("expected a list of tokens, got " + get_type_name(tokens));
  for (const py::handle token : tokens) {
    if (!PyUnicode_Check(token.ptr())) throw TypeError("a token must be a str, got " + get_type_name(token));
    visit(token);
  }
}

}  // namespace corymb::python
