#include <pybind11/stl.h>

#include "bind/results.hpp"
#include "convert/tokens.hpp"

namespace corymb::python {
namespace {

std::vector<Query> to_queries(const py::list& queries, Query (*convert)(py::handle)) {
  std::vector<Query> converted;
  converted.reserve(queries.size());
  for (const py::handle query : queries) {
    call_with_error_context([&] { converted.push_back(convert(query)); },
                            [&] { return "query " + std::to_string(converted.size()); });
  }
  return converted;
}

/// The arrays of ids and scores that TextIndex and VectorIndex return.
class ResultArrays {
 public:
  ResultArrays(const Snapshot& snapshot, const std::vector<std::size_t>& shape)
      : snapshot_(snapshot), k_(shape.back()), ids_(shape), scores_(shape) {}

  /// The callback may be called without the GIL.
  Searcher::HitsCallback make_callback() {
    return [this, all_ids = ids_.mutable_data(), all_scores = scores_.mutable_data()](
               std::size_t query, std::vector<Hit>& hits) {
      std::int64_t* ids = all_ids + query * k_;
      float* scores = all_scores + query * k_;
      snapshot_.get_int_ids(hits, ids);
      std::ranges::transform(hits, scores, &Hit::score);
      std::fill(ids + hits.size(), ids + k_, -1);
      std::fill(scores + hits.size(), scores + k_, kNoMatch);
    };
  }

  py::tuple to_tuple() const { return py::make_tuple(ids_, scores_); }

 private:
  const Snapshot& snapshot_;
  std::size_t k_;
  py::array_t<std::int64_t> ids_;
  py::array_t<float> scores_;
};

Query to_terms_query(py::handle tokens) {
  Terms terms;
  for_each_token(tokens, [&](py::handle token) { terms.terms.emplace_back(Utf8(token).view()); });
  return {Sum{{Sum::Clause{1, std::move(terms)}}}};
}

py::tuple search_to_arrays(const Snapshot& snapshot, const Normalizer& normalizer,
                           const std::vector<Query>& queries, bool is_single_query, py::handle where,
                           std::size_t k, std::size_t threads) {
  ResultArrays arrays(snapshot, is_single_query ? std::vector{k} : std::vector{queries.size(), k});
  const Searcher::HitsCallback on_hits = arrays.make_callback();
  const Filter* filter = to_filter(where);
  call_without_gil([&] {
    ExecutionContext context = make_interruptible_context(is_single_query ? 1 : threads);
    Searcher(snapshot, filter, normalizer).search_batch(queries, k, on_hits, context);
  });
  return arrays.to_tuple();
}

py::tuple search_texts(const Snapshot& snapshot, const Normalizer& normalizer, const py::object& texts,
                       py::handle where, std::size_t k, std::size_t threads) {
  const bool is_single_query = PyUnicode_Check(texts.ptr());
  const auto convert = [](py::handle text) {
    if (!PyUnicode_Check(text.ptr())) throw TypeError("expected a string, got " + get_type_name(text));
    return to_query(text);
  };
  std::vector<Query> queries = is_single_query ? std::vector<Query>() : to_queries(texts, convert);
  if (is_single_query) queries.push_back(convert(texts));
  return search_to_arrays(snapshot, normalizer, queries, is_single_query, where, k, threads);
}

/// `token_lists` is one list of tokens if it starts with a string, and otherwise a batch of them.
py::tuple search_tokens(const Snapshot& snapshot, const Normalizer& normalizer, const py::list& token_lists,
                        py::handle where, std::size_t k, std::size_t threads) {
  const bool is_single_query = !token_lists.empty() && py::isinstance<py::str>(token_lists[0]);
  const std::vector<Query> queries =
      is_single_query ? std::vector{to_terms_query(token_lists)} : to_queries(token_lists, to_terms_query);
  return search_to_arrays(snapshot, normalizer, queries, is_single_query, where, k, threads);
}

/// Returns the score of each id below `id_count` for a text or a list of tokens, or 0 if it does not match.
/// All ids of the index must be ints in [0, `id_count`).
py::array_t<float> compute_all_scores(const Snapshot& snapshot, const Normalizer& normalizer,
                                      py::handle text_or_tokens, std::size_t id_count) {
  const Query query =
      PyUnicode_Check(text_or_tokens.ptr()) ? to_query(text_or_tokens) : to_terms_query(text_or_tokens);
  py::array_t<float> scores(static_cast<py::ssize_t>(id_count));
  const std::span<float> scores_by_id(scores.mutable_data(), id_count);
  call_without_gil([&] {
    const Searcher searcher(snapshot, nullptr, normalizer);
    std::vector<DocSet> matches;
    searcher.search(&query, {.k = 0}, &matches);
    std::vector<Hit> hits;
    for (std::uint32_t segment = 0; segment < matches.size(); ++segment)
      matches[segment].for_each([&](DocId doc) { hits.push_back({0, segment, doc}); });
    searcher.rescore(query, hits);
    std::vector<std::int64_t> ids(hits.size());
    snapshot.get_int_ids(hits, ids.data());
    std::ranges::fill(scores_by_id, 0);
    for (std::size_t i = 0; i < hits.size(); ++i) {
      check_integrity(static_cast<std::uint64_t>(ids[i]) < id_count, "ids");
      scores_by_id[ids[i]] = hits[i].score;
    }
  });
  return scores;
}

/// One query vector, or a matrix with one query vector per row.
struct VectorQueries {
  explicit VectorQueries(py::handle vectors)
      : values(to_floats(vectors)), is_single(values.ndim() == 1 && values.size() > 0) {
    if (!is_single &&
        (values.ndim() < 1 || values.ndim() > 2 || (values.size() == 0 && values.shape(0) > 0))) {
      throw ValueError("expected one vector or a 2-D array of them, got shape " +
                       std::string(py::str(values.attr("shape"))));
    }
    count = is_single ? 1 : static_cast<std::size_t>(values.shape(0));
    dimension = static_cast<std::size_t>(values.shape(values.ndim() - 1));
  }

  Floats values;
  bool is_single;
  std::size_t count;
  std::size_t dimension;
};

py::tuple search_vectors(const Snapshot& snapshot, const Normalizer& normalizer, py::handle vectors,
                         py::handle where, const NearOptions& options, std::size_t k,
                         std::size_t thread_count) {
  const VectorQueries queries(vectors);
  ResultArrays arrays(snapshot, queries.is_single ? std::vector{k} : std::vector{queries.count, k});
  if (queries.count == 0) return arrays.to_tuple();
  const Searcher::HitsCallback on_hits = arrays.make_callback();
  const Filter* filter = to_filter(where);
  const std::span<const float> values = as_span(queries.values);
  call_without_gil([&] {
    ExecutionContext context = make_interruptible_context(queries.is_single ? 1 : thread_count);
    Searcher(snapshot, filter, normalizer)
        .search_vectors(values, queries.dimension, options, k, on_hits, context);
  });
  return arrays.to_tuple();
}

/// Returns the arrays of ids and scores of one query, or a list of id arrays and a list of score arrays.
py::tuple search_vector_ranges(const Snapshot& snapshot, const Normalizer& normalizer, py::handle vectors,
                               py::handle where, const NearOptions& options, std::size_t thread_count) {
  const VectorQueries queries(vectors);
  std::vector<std::vector<Hit>> hits_by_query(queries.count);
  const Filter* filter = to_filter(where);
  const std::span<const float> values = as_span(queries.values);
  call_without_gil([&] {
    if (queries.count == 0) return;
    ExecutionContext context = make_interruptible_context(queries.is_single ? 1 : thread_count);
    const auto on_hits = [&](std::size_t query_index, std::vector<Hit>& hits) {
      hits_by_query[query_index] = std::move(hits);
    };
    Searcher(snapshot, filter, normalizer)
        .search_vector_ranges(values, queries.dimension, options, on_hits, context);
  });
  py::list ids;
  py::list scores;
  for (std::vector<Hit>& hits : hits_by_query) {
    ResultArrays arrays(snapshot, {hits.size()});
    arrays.make_callback()(0, hits);
    py::tuple pair = arrays.to_tuple();
    if (queries.is_single) return pair;
    ids.append(pair[0]);
    scores.append(pair[1]);
  }
  return py::make_tuple(ids, scores);
}

/// Returns one row for each of `ids` from the only Vector field, which every document must have.
py::array_t<float> read_vectors(const Snapshot& snapshot, const std::vector<std::int64_t>& ids) {
  const std::size_t slot = snapshot.schema->require(FieldKind::kVector, std::nullopt).slot;
  const std::size_t dimension = snapshot.dimensions[slot];
  py::array_t<float> vectors(std::vector{ids.size(), dimension});
  float* const values = vectors.mutable_data();
  call_without_gil([&] {
    for (std::size_t row = 0; row < ids.size(); ++row) {
      const std::optional<Hit> hit = snapshot.find(Id(ids[row]));
      const VectorColumn* column = hit ? snapshot[hit->segment]->vectors(slot) : nullptr;
      if (!hit || column == nullptr || !column->present().contains(hit->doc))
        throw py::key_error("ids[" + std::to_string(row) + "]: no vector has the id " +
                            std::to_string(ids[row]));
      column->read(hit->doc, {values + row * dimension, dimension});
    }
  });
  return vectors;
}

Results run_search(const SnapshotPtr& snapshot, const Normalizer& normalizer, py::handle query_object,
                   py::handle where, std::size_t k, std::size_t offset, const py::tuple& sort,
                   py::handle group_by, py::handle scores, std::vector<DocSet>* matches_out) {
  const std::optional<Query> query = to_optional_query(query_object);
  const Filter* filter = to_filter(where);
  const std::vector<SortKey> keys = to_sort_keys(sort);
  Page page{k, offset, keys};
  if (!scores.is_none()) {
    page.score_override = [&snapshot, by_sequence = scores.cast<std::unordered_map<std::int64_t, float>>()](
                              std::span<Hit> hits) {
      for (Hit& hit : hits) {
        const auto entry = by_sequence.find(snapshot->sequence(hit));
        hit.score = entry == by_sequence.end() ? kNoMatch : entry->second;
      }
    };
  }
  if (!group_by.is_none()) page.group_by = Utf8(group_by).view();
  return {
      snapshot, call_without_gil([&] {
        return Searcher(*snapshot, filter, normalizer).search(query ? &*query : nullptr, page, matches_out);
      })};
}

Results search(const SnapshotPtr& snapshot, const Normalizer& normalizer, py::handle query_object,
               py::handle where, std::size_t k, std::size_t offset, const py::tuple& sort,
               py::handle group_by, py::handle scores) {
  return run_search(snapshot, normalizer, query_object, where, k, offset, sort, group_by, scores, nullptr);
}

std::pair<Results, Matches> search_and_match(const SnapshotPtr& snapshot, const Normalizer& normalizer,
                                             py::handle query_object, py::handle where, std::size_t k,
                                             std::size_t offset, const py::tuple& sort, py::handle group_by,
                                             py::handle scores) {
  Matches matches{snapshot, {}};
  Results results =
      run_search(snapshot, normalizer, query_object, where, k, offset, sort, group_by, scores, &matches.sets);
  return {std::move(results), std::move(matches)};
}

std::vector<Results> search_batch(const SnapshotPtr& snapshot, const Normalizer& normalizer,
                                  const py::list& query_object, py::handle where, std::size_t k,
                                  std::size_t threads) {
  const std::vector<Query> queries = to_queries(query_object, to_query);
  const Filter* filter = to_filter(where);
  std::vector<Results> results(queries.size(), {snapshot, {}});
  call_without_gil([&] {
    ExecutionContext context = make_interruptible_context(threads);
    const auto on_hits = [&](std::size_t query, std::vector<Hit>& hits) {
      results[query].hits = std::move(hits);
    };
    Searcher(*snapshot, filter, normalizer).search_batch(queries, k, on_hits, context);
  });
  return results;
}

std::size_t count(const Snapshot& snapshot, const Normalizer& normalizer, py::handle query_object,
                  py::handle where) {
  const std::optional<Query> query = to_optional_query(query_object);
  const Filter* filter = to_filter(where);
  return call_without_gil(
      [&] { return Searcher(snapshot, filter, normalizer).count(query ? &*query : nullptr); });
}

py::list get(const Snapshot& snapshot, const py::iterable& ids) {
  py::list documents;
  for (const py::handle id : ids) {
    const std::optional<Hit> hit = snapshot.find(OwnedId(id).get());
    documents.append(hit ? read_document(snapshot, *hit) : py::none());
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  }
  return documents;
}

/// Returns the documents with these ids, without duplicates, in the order of upsert.
Results find(const SnapshotPtr& snapshot, const py::iterable& ids) {
  Results results{snapshot, {}};
  for (const py::handle id : ids) {
    if (const std::optional<Hit> hit = snapshot->find(OwnedId(id).get())) results.hits.push_back(*hit);
  }
  std::ranges::sort(results.hits, [&](const Hit& a, const Hit& b) { return snapshot->precedes(a, b); });
  results.hits.erase(std::ranges::unique(results.hits, {}, get_hit_address).begin(), results.hits.end());
  return results;
}

}  // namespace

std::vector<SortKey> to_sort_keys(const py::tuple& sort) {
  std::vector<SortKey> keys;
  keys.reserve(sort.size());
  for (const py::handle key : sort) {
    auto [name, is_descending] = key.cast<std::pair<std::optional<std::string>, bool>>();
    keys.push_back({std::move(name), is_descending ? SortDirection::kDescending : SortDirection::kAscending});
  }
  return keys;
}

void bind_snapshot(py::module_& module) {
  py::class_<Snapshot, SnapshotPtr>(module, "Snapshot")
      .def("__len__", &Snapshot::size)
      .def("__contains__", [](const Snapshot& snapshot,
                              py::handle id) { return snapshot.find(OwnedId(id).get()).has_value(); })
      .def("schema", [](const Snapshot& snapshot) { return decode(Value(snapshot.schema->encoded())); })
      .def("rows_written", [](const Snapshot& snapshot) { return snapshot.next_sequence; })
      .def("segment_sizes",
           [](const Snapshot& snapshot) {
             std::vector<std::pair<std::size_t, std::size_t>> sizes;
             sizes.reserve(snapshot.segments.size());
             for (const auto& segment : snapshot.segments)
               sizes.emplace_back(segment->live_count(), (*segment)->doc_count());
             return sizes;
           })
      .def("get", get)
      .def("find", find)
      .def("count", count)
      .def("search", search, py::arg(), py::arg(), py::arg(), py::arg(), py::arg(), py::arg(), py::arg(),
           py::arg("scores") = py::none())
      .def("search_and_match", search_and_match)
      .def("search_batch", search_batch)
      .def("search_texts", search_texts)
      .def("search_tokens", search_tokens)
      .def("compute_all_scores", compute_all_scores)
      .def("search_vectors", search_vectors)
      .def("search_vector_ranges", search_vector_ranges)
      .def("read_vectors", read_vectors);
}

}  // namespace corymb::python
