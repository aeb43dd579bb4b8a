#include "vector/vector_search.hpp"

#include <algorithm>
#include <functional>

#include "simd/bit_kernels.hpp"
#include "vector/search/segment_plan.hpp"

namespace corymb {
namespace {

/// The number of queries that share each pass over the centroids, the projection basis and the rows.
constexpr std::size_t kQueriesPerBlock = 64;

/// Caches the prepared form of one block of queries for each distinct quantizer.
class PreparedQueryCache {
 public:
  void clear() { entry_count_ = 0; }

  std::span<vec::PreparedQuery> get_or_prepare(const vec::Quantizer& quantizer,
                                               std::span<const vec::ExactQuery> queries) {
    for (Entry& entry : std::span(entries_).first(entry_count_)) {
      if (entry.quantizer->is_same_as(quantizer)) return entry.queries;
    }
    if (entry_count_ == entries_.size()) entries_.emplace_back();
    Entry& entry = entries_[entry_count_++];
    entry.quantizer = &quantizer;
    quantizer.prepare(queries, entry.queries);
    return entry.queries;
  }

 private:
  struct Entry {
    const vec::Quantizer* quantizer = nullptr;
    std::vector<vec::PreparedQuery> queries{kQueriesPerBlock};
  };
  std::vector<Entry> entries_;
  std::size_t entry_count_ = 0;
};

/// Per-thread buffers for one block of queries, which are reused between calls.
struct Scratch {
  std::vector<vec::ExactQuery> queries{kQueriesPerBlock};
  std::vector<vec::TopKCollector> collectors{kQueriesPerBlock};
  PreparedQueryCache prepared_query_cache;
  std::vector<float> scores;
};

std::size_t count_matches(const VectorTarget& target) {
  const DocSet& present = target.column->present();
  const std::size_t row_count = target.column->store().size();
  if (target.allowed == nullptr) return row_count;
  if (row_count == present.capacity()) return target.allowed_count;
  return simd::bit_kernels().count_intersection(present.words().data(), target.allowed->words().data(),
                                                present.words().size());
}

/// Returns the `k`-th highest score. `hits` must have at least `k` elements.
float find_kth_score(std::span<const Hit> hits, std::size_t k, std::vector<float>& scores) {
  scores.clear();
  for (const Hit& hit : hits) scores.push_back(hit.score);
  const auto kth = scores.begin() + static_cast<std::ptrdiff_t>(k - 1);
  std::ranges::nth_element(scores, kth, std::greater{});
  return *kth;
}

}  // namespace

struct VectorSearch::SegmentSearch {
  std::uint32_t segment = 0;
  const vec::VectorStore* store = nullptr;
  vec::SegmentPlan plan;
};

VectorSearch::VectorSearch(std::span<const VectorTarget> targets, const NearOptions& options, std::size_t k)
    : segments_(targets.size()), k_(k), min_score_(options.min_score.value_or(-vec::kInfinity)) {
  std::size_t total_row_count = 0;
  for (const VectorTarget& target : targets) total_row_count += target.column->store().size();
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const VectorTarget& target = targets[i];
    SegmentSearch& segment_search = segments_[i];
    segment_search.segment = target.segment;
    segment_search.store = &target.column->store();
    segment_search.plan.initialize(
        {*segment_search.store, target.column->index(), target.column->tree(), target.column->method()},
        target.allowed, count_matches(target), total_row_count, options, k);
  }
}

VectorSearch::VectorSearch(VectorSearch&&) noexcept = default;
VectorSearch::~VectorSearch() = default;

void VectorSearch::run(std::span<const float> queries, std::span<std::vector<Hit>> out) const {
  for (std::vector<Hit>& hits : out) hits.clear();
  if (segments_.empty()) return;
  const std::size_t dimension = segments_.front().store->dimension();
  for (std::size_t first = 0; first < out.size(); first += kQueriesPerBlock) {
    search_block(queries.subspan(first * dimension),
                 out.subspan(first, std::min(kQueriesPerBlock, out.size() - first)));
  }
}

// The k-th best exact score so far is the minimum competitive score for the remaining segments.
void VectorSearch::search_block(std::span<const float> values, std::span<std::vector<Hit>> out) const {
  thread_local Scratch scratch;
  const vec::VectorStore& first_store = *segments_.front().store;
  const auto queries = std::span(scratch.queries).first(out.size());
  const auto collectors = std::span(scratch.collectors).first(out.size());
  float min_scores[kQueriesPerBlock];
  for (std::size_t i = 0; i < out.size(); ++i) {
    queries[i].set(values.subspan(i * first_store.dimension(), first_store.dimension()),
                   first_store.metric());
    min_scores[i] = min_score_;
  }
  scratch.prepared_query_cache.clear();

  for (const SegmentSearch& segment_search : segments_) {
    if (segment_search.plan.k() == 0) continue;
    for (std::size_t i = 0; i < out.size(); ++i) collectors[i].reset(segment_search.plan.k(), min_scores[i]);
    if (const vec::Quantizer* quantizer = segment_search.plan.quantizer()) {
      const std::span<vec::PreparedQuery> prepared =
          scratch.prepared_query_cache.get_or_prepare(*quantizer, queries);
      for (std::size_t i = 0; i < out.size(); ++i)
        segment_search.plan.search(queries[i], prepared[i], collectors[i]);
    } else {
      segment_search.plan.search_exact(queries, collectors);
    }
    for (std::size_t i = 0; i < out.size(); ++i) {
      const std::span<const vec::Key> collected = collectors[i].sort_results();
      const std::span<const vec::Key> results = collected.first(std::min(k_, collected.size()));
      if (out[i].empty()) out[i].reserve(results.size());
      for (const vec::Key key : results) {
        out[i].push_back({vec::TopKCollector::get_key_score(key), segment_search.segment,
                          segment_search.store->get_doc(vec::get_key_id(key))});
      }
      if (&segment_search != &segments_.back() && !results.empty() && out[i].size() >= k_)
        min_scores[i] = find_kth_score(out[i], k_, scratch.scores);
    }
  }
}

}  // namespace corymb
