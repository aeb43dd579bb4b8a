// Bindings for text analysis, synonyms, explanations, highlighting and spelling correction.

#include <pybind11/stl.h>

#include "bind/results.hpp"
#include "lexical/terms/synonyms.hpp"
#include "search/presentation/highlighter.hpp"
#include "search/query/spelling.hpp"

namespace corymb::python {
namespace {

/// Converts UTF-8 byte offsets to code point offsets, which index a Python str.
class CharOffsetConverter {
 public:
  explicit CharOffsetConverter(std::string_view text) : text_(text) {}

  /// The cost is linear in the distance from the previous call's `byte_offset`.
  std::size_t operator()(std::size_t byte_offset) {
    const auto starts_char = [&](std::size_t offset) { return (text_[offset] & 0xC0) != 0x80 ? 1 : 0; };
    while (byte_offset_ < byte_offset) char_offset_ += starts_char(byte_offset_++);
    while (byte_offset_ > byte_offset) char_offset_ -= starts_char(--byte_offset_);
    return char_offset_;
  }

 private:
  std::string_view text_;
  std::size_t byte_offset_ = 0;
  std::size_t char_offset_ = 0;
};

Hit find_hit(const Snapshot& snapshot, py::handle id) {
  if (const std::optional<Hit> hit = snapshot.find(OwnedId(id).get())) return *hit;
  throw ValueError("no document has this id");
}

py::tuple explain(const Snapshot& snapshot, const Normalizer& normalizer, py::handle query_object,
                  py::handle where, py::handle id) {
  const std::optional<Query> query = to_optional_query(query_object);
  const Filter* filter = to_filter(where);
  const Hit hit = find_hit(snapshot, id);
  return to_tuple(call_without_gil(
      [&] { return Searcher(snapshot, filter, normalizer).explain(query ? &*query : nullptr, hit); }));
}

bool passes_filter(const Snapshot& snapshot, const Normalizer& normalizer, const Filter& filter,
                   py::handle id) {
  const Hit hit = find_hit(snapshot, id);
  return call_without_gil([&] { return Searcher(snapshot, &filter, normalizer).passes_filter(hit); });
}

py::list find_match_spans(const Highlighter& highlighter, const std::string& field, py::handle text_object) {
  const Utf8 text(text_object);
  CharOffsetConverter to_char_offset(text.view());
  py::list spans;
  for (const auto& [begin, end, clause_id] :
       call_without_gil([&] { return highlighter.find_marks(field, text.view()); })) {
    spans.append(py::make_tuple(to_char_offset(begin), to_char_offset(end), clause_id));
  }
  return spans;
}

py::list list_corrections(const Snapshot& snapshot, const Normalizer& normalizer, py::handle text_object,
                          const std::optional<std::string>& field) {
  const Utf8 text(text_object);
  CharOffsetConverter to_char_offset(text.view());
  py::list spans;
  for (const auto& [begin, end, word] :
       call_without_gil([&] { return find_corrections(snapshot, normalizer, text.view(), field); })) {
    spans.append(py::make_tuple(to_char_offset(begin), to_char_offset(end), decode_stored_text(word)));
  }
  return spans;
}

py::list list_text_terms(const Snapshot& snapshot, const Normalizer& normalizer, py::handle text,
                         std::size_t group) {
  if (group >= snapshot.schema->text_groups.size()) throw ValueError("the index has no Text field");
  py::list terms;
  const AnalyzedText analyzed = snapshot.make_analyzer(group, normalizer).analyze_text(Utf8(text).view());
  for (const Token& token : analyzed.tokens) {
    if (!token.is_stop_word()) terms.append(decode_stored_text(token.term));
  }
  return terms;
}

using Texts = std::vector<std::string>;

Synonyms compile_synonyms(const Snapshot& snapshot, const Normalizer& normalizer,
                          std::vector<std::tuple<Texts, Texts, bool>> rule_tuples) {
  std::vector<SynonymRule> rules;
  rules.reserve(rule_tuples.size());
  for (auto& [sources, targets, replaces] : rule_tuples)
    rules.push_back({std::move(sources), std::move(targets), replaces});
  Synonyms synonyms;
  for (std::size_t group = 0; group < snapshot.schema->text_groups.size(); ++group) {
    synonyms.tables.emplace_back(rules, snapshot.make_analyzer(group, normalizer));
  }
  return synonyms;
}

}  // namespace

py::tuple to_tuple(const Explanation& node) {
  py::list parts;
  for (const Explanation& part : node.parts) parts.append(to_tuple(part));
  return py::make_tuple(node.score == kNoMatch ? std::nullopt : std::optional(node.score),
                        decode_lossy_text(node.description), parts);
}

void bind_text(py::module_& module) {
  py::class_<Synonyms, std::shared_ptr<Synonyms>>(module, "Synonyms").def(py::init(&compile_synonyms));
  py::class_<Highlighter>(module, "Highlighter")
      .def(py::init([](const Snapshot& snapshot, const Normalizer& normalizer, py::handle query) {
             return Highlighter(query.is_none() ? Query() : to_query(query), snapshot, normalizer);
           }),
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>())
      .def("find_match_spans", find_match_spans);
  module.def("explain", explain);
  module.def("passes_filter", passes_filter);
  module.def("find_corrections", list_corrections);
  module.def("analyze", list_text_terms);
}

}  // namespace corymb::python
