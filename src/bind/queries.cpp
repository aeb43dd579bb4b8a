#include <pybind11/stl.h>

#include "bind/results.hpp"
#include "lexical/terms/synonyms.hpp"
#include "search/query/limits.hpp"
#include "search/query/query_validation.hpp"

namespace corymb::python {
namespace {

using OptionalFieldName = std::optional<std::string>;

std::vector<float> copy_vector(py::handle vector) {
  const Floats values = to_vector(vector);
  return {values.data(), values.data() + values.size()};
}

/// Sets the fields of a Match or Phrase from None, a sequence of names, or a dict from name to weight.
template <class TextQuery>
TextQuery select_fields(TextQuery query, py::handle fields) {
  if (!PyDict_Check(fields.ptr())) {
    query.fields = fields.cast<FieldNames>();
    return query;
  }
  query.fields.emplace();
  for (const auto& [name, weight] : py::reinterpret_borrow<py::dict>(fields)) {
    query.fields->emplace_back(Utf8(name).view());
    query.field_weights.emplace_back(query.fields->back(), py::cast<double>(weight));
  }
  return query;
}

Query make_like(const py::list& likes, const py::list& dislikes, const py::list& ids,
                OptionalFieldName field) {
  Like query{.likes = {}, .field = std::move(field)};
  for (const py::handle vector : likes) query.likes.push_back(copy_vector(vector));
  for (const py::handle vector : dislikes) query.dislikes.push_back(copy_vector(vector));
  for (const py::handle id : ids) {
    const OwnedId owned_id(id);
    const Id id_view = owned_id.get();
    if (const auto* text = std::get_if<std::string_view>(&id_view)) {
      query.excluded_ids.emplace_back(std::string(*text));
    } else {
      query.excluded_ids.emplace_back(std::get<std::int64_t>(id_view));
    }
  }
  return {std::move(query)};
}

}  // namespace

Query to_query(py::handle query) {
  if (!PyUnicode_Check(query.ptr())) return query.cast<const Query&>();
  Sum sum;
  sum.clauses.push_back({1, Match{std::string(Utf8(query).view())}});
  return {std::move(sum)};
}

void bind_queries(py::module_& module) {
  module.attr("MAX_HYBRID_SUBQUERIES") = kMaxHybridSubqueries;
  module.attr("MAX_QUERY_WEIGHT") = kMaxQueryWeight;
  module.def("validate_hybrid_arguments", [](std::size_t subquery_count, std::size_t nesting_depth,
                                             std::size_t leaf_count, const std::vector<double>& weights) {
    validate_hybrid_arguments(subquery_count, nesting_depth, leaf_count, weights);
  });

  py::enum_<Fuzziness>(module, "Fuzziness")
      .value("NEVER", Fuzziness::kNever)
      .value("IF_ABSENT", Fuzziness::kIfAbsent)
      .value("ALWAYS", Fuzziness::kAlways);

  py::class_<Sum::Clause>(module, "Clause")
      .def_static(
          "make_match",
          [](double weight, py::handle text, py::handle fields, std::size_t require, Fuzziness fuzzy,
             bool prefix, std::shared_ptr<Synonyms> synonyms) {
            return Sum::Clause{
                weight,
                select_fields(
                    Match{std::string(Utf8(text).view()), {}, require, fuzzy, prefix, std::move(synonyms)},
                    fields)};
          })
      .def_static("make_phrase",
                  [](double weight, py::handle text, py::handle fields, std::uint32_t slop) {
                    return Sum::Clause{
                        weight, select_fields(Phrase{std::string(Utf8(text).view()), {}, slop}, fields)};
                  })
      .def_static("make_category",
                  [](double weight, py::handle path, OptionalFieldName field, std::size_t widen) {
                    return Sum::Clause{weight, Category{encode(path), std::move(field), widen}};
                  });

  py::class_<NearOptions>(module, "NearOptions")
      .def(py::init<std::size_t, float, std::optional<float>, bool>());

  py::class_<Query>(module, "Query")
      .def_static("make_sum", [](std::vector<Sum::Clause> clauses) { return Query{Sum{std::move(clauses)}}; })
      .def_static("make_near",
                  [](py::handle vector, OptionalFieldName field, const NearOptions& options,
                     std::optional<std::size_t> limit) {
                    return Query{Near{copy_vector(vector), std::move(field), options, limit}};
                  })
      .def_static("make_like", make_like)
      .def_static("make_hybrid", [](std::vector<Query> subqueries, std::vector<float> weights,
                                    std::string_view fusion, std::size_t depth) {
        return Query{Hybrid{std::move(subqueries), std::move(weights),
                            parse_option<Fusion>(fusion, {"blend", "rrf"}), depth}};
      });
}

}  // namespace corymb::python
