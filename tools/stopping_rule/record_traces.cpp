// Records how the features and the recall of searches develop, as training data for train.py.
//
// Usage: record_traces METRIC METHOD M DIMENSION DOCS [QUERIES MASK K KIND OUTPUT]...
//
// DOCS and QUERIES are raw float32 matrices. MASK has one byte per document, or is "-" for no filter. KIND is
// "graph" or "probe". OUTPUT receives one float32 row for each evaluation of the stopping rule: the query's
// index, the recall so far, the numbers of scanned nodes and of allowed nodes, and the features.

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "vector/search/exact_scan.hpp"
#include "vector/search/graph_search.hpp"
#include "vector/search/list_probe.hpp"
#include "vector/vector_column.hpp"

namespace corymb::vec {
namespace {

/// A trace ends after this many evaluations, or after this many graph nodes.
constexpr std::size_t kMaxEvaluations = 48;
constexpr std::size_t kMaxVisitedNodes = 40000;
/// The ground truth has this many more rows than k, which may tie with the k-th.
constexpr std::size_t kTieCount = 200;

template <class T>
Array<T> read_file(const std::string& path) {
  Array<T> values(std::filesystem::file_size(path) / sizeof(T));
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char*>(values.data()), std::ssize(values) * std::streamsize{sizeof(T)});
  return values;
}

class TraceRecorder {
 public:
  TraceRecorder(const VectorColumn& column, const std::string& mask_path, std::size_t k)
      : store_(column.store()),
        index_(*column.index()),
        allowed_(DocSet::make_full(store_.size())),
        k_(k),
        row_nodes_(store_.size()) {
    const Array<char> mask = mask_path == "-" ? Array<char>() : read_file<char>(mask_path);
    if (mask.size() > store_.size())
      throw ValueError(mask_path + " has more values than there are documents");
    for (DocId doc = 0; doc < mask.size(); ++doc) {
      if (mask[doc] == 0) allowed_.erase(doc);
    }
    rows_ = store_.find_rows(allowed_);
    for (Id node = 0; node < index_.nodes.size(); ++node) {
      index_.nodes.any_of_rows(node, [&](Id row) {
        row_nodes_[row] = node;
        return false;
      });
    }
  }

  void record_queries(std::span<const float> values, bool uses_graph, std::ostream& out) const {
    std::vector<ExactQuery> queries(values.size() / store_.dimension());
    std::vector<TopKCollector> ground_truths(queries.size());
    for (std::size_t i = 0; i < queries.size(); ++i) {
      queries[i].set(values.subspan(i * store_.dimension(), store_.dimension()), store_.metric());
      ground_truths[i].reset(k_ + kTieCount, -kInfinity);
    }
    scan_exact(store_, rows_, queries, ground_truths);
    for (std::size_t i = 0; i < queries.size(); ++i)
      record_query(i, queries[i], ground_truths[i].sort_results(), uses_graph, out);
  }

 private:
  void record_query(std::size_t query_index, const ExactQuery& query, std::span<const Key> ground_truth,
                    bool uses_graph, std::ostream& out) const {
    std::vector<Id> hit_counts(index_.nodes.size(), 0);
    for (const Key key : ground_truth)
      hit_counts[row_nodes_[get_key_id(key)]] +=
          get_key_distance(key) <= get_key_distance(ground_truth[k_ - 1]) ? 1 : 0;
    const float selectivity = static_cast<float>(rows_.size()) / static_cast<float>(store_.size());
    std::size_t found_count = 0;
    std::size_t scanned_count = 0;
    std::size_t evaluation_count = 0;
    const SearchObserver observer = [&](const SearchFeatures& features, Ids nodes) {
      for (const Id node : nodes) found_count += hit_counts[node];
      scanned_count += nodes.size();
      const float progress[] = {static_cast<float>(query_index),
                                static_cast<float>(std::min(found_count, k_)) / static_cast<float>(k_),
                                static_cast<float>(scanned_count),
                                selectivity * static_cast<float>(index_.nodes.size())};
      out.write(reinterpret_cast<const char*>(progress), sizeof progress);
      out.write(reinterpret_cast<const char*>(features.data()), sizeof features);
      return ++evaluation_count == kMaxEvaluations ||
             (uses_graph && scanned_count > std::min(kMaxVisitedNodes, index_.nodes.size() / 3));
    };
    const SegmentRequest request = {.store = &store_,
                                    .k = k_,
                                    .log_miss_rate = -5,
                                    .allowed = selectivity < 1 ? &allowed_ : nullptr,
                                    .selectivity = selectivity,
                                    .observer = &observer};
    PreparedQuery prepared;
    index_.quantizer.prepare({&query, 1}, {&prepared, 1});
    if (!prepared.is_usable()) return;
    TopKCollector collector;
    collector.reset(k_, -kInfinity);
    const SegmentQuery search{request, index_, query, prepared, collector};
    Reranker reranker(search);
    if (uses_graph) {
      search_graph(search, 0, kInfinity, reranker);
    } else if (selectivity > AllowedNodes::kMaxSelectivity) {
      ListProbe(search, nullptr, reranker).scan_until_converged();
    } else {
      const AllowedNodes allowed_nodes(index_.nodes, rows_);
      ListProbe(search, &allowed_nodes, reranker).scan_until_converged();
    }
  }

  const VectorStore& store_;
  const AnnIndex& index_;
  DocSet allowed_;
  std::size_t k_;
  Array<Id> rows_;
  Array<Id> row_nodes_;
};

void record_traces(const std::vector<std::string>& arguments) {
  VectorOptions options = VectorOptions::parse(arguments.at(0), arguments.at(1), "float32");
  options.m = std::stoul(arguments.at(2));
  const std::size_t dimension = std::stoul(arguments.at(3));
  Array<float> values = read_file<float>(arguments.at(4));
  const std::size_t doc_count = values.size() / dimension;
  HeapSink sink;
  ExecutionContext context(2);
  VectorColumn::write({dimension, make_id_range(doc_count), std::move(values)}, doc_count, options, nullptr,
                      SectionWriter(sink), context);
  const Sections sections = sink.finish();
  const VectorColumn column(SectionReader(sections), doc_count, dimension, options);
  if (column.index() == nullptr) return;

  constexpr std::size_t kArgumentsPerTrace = 5;
  context.for_each(arguments.size() / kArgumentsPerTrace - 1, [&](std::size_t trace, std::size_t) {
    const auto trace_arguments = std::span(arguments).subspan((trace + 1) * kArgumentsPerTrace);
    const bool uses_graph = trace_arguments[3] == "graph";
    if (uses_graph && !column.index()->graph) return;
    std::ofstream out(trace_arguments[4], std::ios::binary);
    TraceRecorder(column, trace_arguments[1], std::stoul(trace_arguments[2]))
        .record_queries(read_file<float>(trace_arguments[0]), uses_graph, out);
  });
}

}  // namespace
}  // namespace corymb::vec

int main(int argc, char** argv) {
  try {
    corymb::vec::record_traces({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
