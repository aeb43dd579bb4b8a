#include "search/rankers/segment_scorer.hpp"

#include "search/rankers/path_bounds.hpp"
#include "search/rankers/ranker.hpp"

namespace corymb {
namespace {

/// With more terms, the rounding error of the sum could exceed kMaxScoreMargin.
constexpr std::size_t kMaxBoundedTerms = 1024;
/// `search_by_doc_bounds` evaluates every path for each candidate, and with more paths nearly every match is
/// a candidate.
constexpr std::size_t kMaxBoundedPaths = 32;
/// With fewer than `kMinDocsPerHit * k` documents, computing bounds costs more than pruning saves.
constexpr std::size_t kMinDocsPerHit = 8;
/// Up to this many frequent expansions of a clause use their stored posting lists. The others are merged.
constexpr std::size_t kMaxStoredExpansions = 8;
/// A merge is pruned if it has at least `kPostingsPerListToPrune * (scorer count + k)` postings.
constexpr std::size_t kPostingsPerListToPrune = 256;
/// If at most `doc_count / kSelectiveConstraintDivisor` documents satisfy the constraint, all of them are
/// scored.
constexpr std::size_t kSelectiveConstraintDivisor = 512;

/// Block-max search is faster only for few terms and a small k; otherwise it visits nearly every block. The
/// formula is fitted to measurements on 5,000 to 8.5 million documents.
bool should_use_block_max(std::size_t term_count, std::size_t doc_count, std::size_t k) {
  return term_count <= 8 && term_count * term_count * term_count * term_count * 10 <= doc_count / k;
}

bool is_usable_bound(float max_score) { return max_score > 1e-20F && max_score < 1e20F; }

/// Collects `docs[i]` with score `get_score(i)` for `i < count`, and updates the threshold between batches.
template <class GetScore>
void collect_in_batches(const DocId* docs, std::size_t count, const GetScore& get_score,
                        TopDocsCollector& collector) {
  const std::size_t batch_size = 4 * std::min(collector.k(), count) + 64;
  for (std::size_t next = 0; next < count;) {
    collector.update_threshold();
    collector.reserve(batch_size);
    for (const std::size_t end = std::min(count, next + batch_size); next < end; ++next)
      collector.collect(get_score(next), docs[next]);
  }
}

}  // namespace

SegmentScorer::SegmentScorer(const AnalyzedQuery& query, const Weights& weights,
                             const AcceptedDocs& accepted_docs, std::uint32_t segment_index)
    : query_(query),
      weights_(weights),
      accepted_docs_(accepted_docs),
      segment_index_(segment_index),
      segment_(*accepted_docs.snapshot()[segment_index].segment()),
      matcher_(query, accepted_docs.snapshot(), segment_index) {
  for (const auto& [group, mask, field_weights] : query.weightings)
    weighted_views_.push_back(segment_.text(group).get_weighted_view(mask, field_weights, Occurrences::kAll));
  for (std::size_t clause_index = 0; clause_index < query.clauses.size(); ++clause_index) {
    if (!weights.clauses[clause_index].primary_weight) continue;
    const ScoredFields fields = get_scored_fields(clause_index);
    primary_views_.resize(query.clauses.size());
    primary_views_[clause_index] =
        fields.inverted_index.get_weighted_view(fields.view.mask, fields.view.weights, Occurrences::kPrimary);
  }
}

ScoredFields SegmentScorer::get_primary_fields(std::size_t clause_index) const {
  return {segment_.text(query_.clauses[clause_index].group), *primary_views_[clause_index],
          weights_.clauses[clause_index].average_length};
}

ScoredFields SegmentScorer::get_scored_fields(std::size_t clause_index) const {
  const AnalyzedQuery::DisMaxClause& clause = query_.clauses[clause_index];
  const InvertedIndex& inverted_index = segment_.text(clause.group);
  return {inverted_index,
          clause.weighting == AnalyzedQuery::kSchemaWeights ? inverted_index.view(clause.mask)
                                                            : *weighted_views_[clause.weighting],
          weights_.clauses[clause_index].average_length};
}

PathScorer SegmentScorer::make_path_scorer(std::size_t path) const {
  const auto& [taxonomy, labels, min_depth, weight] = query_.paths[path];
  return {segment_.taxonomy(taxonomy), labels, weights_.paths[path], min_depth, static_cast<float>(weight)};
}

bool SegmentScorer::has_global_constraint() const {
  const auto has_first_constraint = [](const AnalyzedQuery::DisMaxClause& clause) {
    return clause.constraint == 0;
  };
  return !query_.constraints.empty() && query_.paths.empty() &&
         std::ranges::all_of(query_.clauses, has_first_constraint);
}

bool SegmentScorer::has_only_term_clauses() const {
  return query_.constraints.empty() && query_.terms.size() == query_.clauses.size();
}

void SegmentScorer::create_scorers(const Candidates& candidates) {
  const std::size_t expected_count = std::min(query_.expansions.size(), 2 * query_.clauses.size()) + 1;
  scorers_.reserve(expected_count);
  clause_indices_.reserve(expected_count);
  const bool is_constrained = !query_.constraints.empty() && !has_global_constraint();
  // Clauses with the same constraint are consecutive, so each constraint is evaluated once.
  std::uint32_t previous_constraint = AnalyzedQuery::kNoConstraint;
  Candidates constrained_docs(0, nullptr);
  for (std::size_t clause_index = 0; clause_index < query_.clauses.size(); ++clause_index) {
    const std::uint32_t constraint =
        is_constrained ? query_.clauses[clause_index].constraint : AnalyzedQuery::kNoConstraint;
    if (constraint != AnalyzedQuery::kNoConstraint &&
        constraint != std::exchange(previous_constraint, constraint))
      constrained_docs = matcher_.filter_candidates(query_.constraints[constraint], candidates);
    create_clause_scorers(clause_index,
                          constraint == AnalyzedQuery::kNoConstraint ? candidates : constrained_docs,
                          constraint != AnalyzedQuery::kNoConstraint);
  }
  for (std::size_t path = 0; path < query_.paths.size(); ++path) {
    PathScorer scorer = make_path_scorer(path);
    if (scorer.can_match()) path_scorers_.push_back(std::move(scorer));
  }
}

/// If `is_constrained`, the scorers must match only `candidates`, so stored posting lists cannot be used.
void SegmentScorer::create_clause_scorers(std::size_t clause_index, const Candidates& candidates,
                                          bool is_constrained) {
  const ScoredFields scored_fields = get_scored_fields(clause_index);
  const std::span<const AnalyzedQuery::TermExpansion> expansions =
      query_.get_expansions(query_.clauses[clause_index]);
  if (weights_.clauses[clause_index].primary_weight)
    create_primary_scorer(clause_index, candidates, is_constrained);
  std::size_t stored_lists_remaining = kMaxStoredExpansions;
  std::vector<TermId> terms;
  for (std::size_t i = 0; i < expansions.size(); ++i) {
    const float weight = weights_.clauses[clause_index].apply_penalty(expansions[i].penalty);
    if (expansions[i].terms.size() > 1) {
      if (std::optional<PhraseMatcher> phrase =
              matcher_.make_phrase_matcher(query_.clauses[clause_index], expansions[i], scored_fields.view)) {
        PhraseMatcher::PhraseMatches phrase_matches = phrase->find_matches(candidates);
        insert_scorer(clause_index, materialized_lists_
                                        .emplace_back(scored_fields, phrase_matches.docs,
                                                      std::move(phrase_matches.frequencies), weight)
                                        .scorer());
      }
    } else if (const std::optional<TermId> term = matcher_.find_term_id(expansions[i])) {
      if (i == 0 && !is_constrained) {
        insert_stored_term(clause_index, scored_fields, *term, weight);
      } else {
        terms.push_back(*term);
      }
    }
    if (terms.empty() || (i + 1 < expansions.size() && expansions[i + 1].penalty == expansions[i].penalty))
      continue;
    const auto frequent_terms = std::ranges::partition(
        terms, [&](TermId term) { return !scored_fields.inverted_index.is_frequent(term); });
    std::ranges::sort(frequent_terms, {},
                      [&](TermId term) { return scored_fields.inverted_index.posting_count(term); });
    for (; !is_constrained && !terms.empty() && stored_lists_remaining > 0 &&
           (terms.size() == 1 || scored_fields.inverted_index.is_frequent(terms.back()));
         --stored_lists_remaining, terms.pop_back())
      insert_stored_term(clause_index, scored_fields, terms.back(), weight);
    PendingMerge pending_merge{clause_index, weight, std::exchange(terms, {}), 0};
    for (const TermId term : pending_merge.terms)
      pending_merge.posting_count += scored_fields.inverted_index.posting_count(term);
    if (pending_merge.posting_count == 0) continue;
    if (is_constrained) {
      run_merge(pending_merge, candidates);
    } else {
      pending_merges_.push_back(std::move(pending_merge));
    }
  }
}

void SegmentScorer::create_primary_scorer(std::size_t clause_index, const Candidates& candidates,
                                          bool is_constrained) {
  const std::optional<TermId> term =
      matcher_.find_term_id(query_.get_expansions(query_.clauses[clause_index])[0]);
  if (!term) return;
  const ScoredFields fields = get_primary_fields(clause_index);
  const float weight = *weights_.clauses[clause_index].primary_weight;
  if (!is_constrained) return insert_stored_term(clause_index, fields, *term, weight);
  materialized_lists_.push_back(
      MaterializedPostingList::merge_terms(fields, {&*term, 1}, candidates, {}, weight));
  insert_scorer(clause_index, materialized_lists_.back().scorer());
}

void SegmentScorer::insert_scorer(std::size_t clause_index, const TermScorer& scorer) {
  if (scorer.scored_list.postings.size == 0) return;
  // Except for merges, scorers arrive in clause order.
  const auto position = clause_indices_.empty() || clause_indices_.back() <= clause_index
                            ? clause_indices_.end()
                            : std::ranges::upper_bound(clause_indices_, clause_index);
  const bool is_alternative = position != clause_indices_.begin() && position[-1] == clause_index;
  scorers_.insert(scorers_.begin() + (position - clause_indices_.begin()), scorer)->is_alternative =
      is_alternative;
  clause_indices_.insert(position, clause_index);
}

void SegmentScorer::insert_stored_term(std::size_t clause_index, const ScoredFields& scored_fields,
                                       TermId term, float weight) {
  insert_scorer(clause_index, needs_bounds_
                                  ? scored_fields.make_bounded_scorer(term, weight, materialized_lists_)
                                  : scored_fields.make_scorer(term, weight));
}

void SegmentScorer::run_merge(const PendingMerge& pending_merge, const Candidates& candidates,
                              std::span<const std::uint8_t> skip_thresholds) {
  MaterializedPostingList list =
      MaterializedPostingList::merge_terms(get_scored_fields(pending_merge.clause_index), pending_merge.terms,
                                           candidates, skip_thresholds, pending_merge.weight);
  insert_scorer(pending_merge.clause_index, materialized_lists_.emplace_back(std::move(list)).scorer());
}

void SegmentScorer::run_pending_merges(const Candidates& candidates) {
  for (const PendingMerge& pending_merge : std::exchange(pending_merges_, {}))
    run_merge(pending_merge, candidates);
}

void SegmentScorer::search_top_k(TopDocsCollector& collector) {
  needs_bounds_ = segment_.doc_count() / kMinDocsPerHit >= collector.k();
  if (has_only_term_clauses()) {
    create_scorers({segment_.doc_count(), nullptr});
    search_scorers(nullptr, collector);
  } else if (has_global_constraint()) {
    const Candidates constrained_docs =
        matcher_.filter_candidates(query_.constraints[0], get_accepted_candidates());
    const std::size_t count = constrained_docs.count();
    if (count == 0) return;
    needs_bounds_ =
        count > segment_.doc_count() / kSelectiveConstraintDivisor && count / kMinDocsPerHit > collector.k();
    create_scorers(constrained_docs);
    if (needs_bounds_) {
      search_with_merges(constrained_docs, constrained_docs.set(), collector);
      return;
    }
    run_pending_merges(constrained_docs);
    collect_docs(constrained_docs.list(), collector);
  } else if (!try_search_phrase(collector)) {
    const Candidates candidates = get_accepted_candidates();
    create_scorers(candidates);
    search_with_merges(candidates, nullptr, collector);
  }
}

/// A short prefix can expand to a very large number of postings. To avoid merging all of them, a first search
/// without the largest merge establishes a threshold. That merge then skips the blocks that cannot reach the
/// threshold, and the search is repeated.
void SegmentScorer::search_with_merges(const Candidates& candidates, const DocSet* constrained_docs,
                                       TopDocsCollector& collector) {
  const auto largest_merge = std::ranges::max_element(pending_merges_, {}, &PendingMerge::posting_count);
  std::optional<PendingMerge> deferred_merge;
  if (largest_merge != pending_merges_.end() && path_scorers_.empty() &&
      largest_merge->posting_count >= kPostingsPerListToPrune * (scorers_.size() + collector.k())) {
    deferred_merge = std::move(*largest_merge);
    pending_merges_.erase(largest_merge);
  }
  run_pending_merges(candidates);
  if (deferred_merge) {
    const float max_score = get_scored_fields(deferred_merge->clause_index)
                                .make_scorer(deferred_merge->terms[0], deferred_merge->weight)
                                .max_score;
    Array<std::uint8_t> skip_thresholds;
    if (is_usable_bound(max_score) &&
        std::ranges::all_of(scorers_, is_usable_bound, &TermScorer::max_score)) {
      search_scorers(constrained_docs, collector);
      collector.reset(collector.k(), collector.threshold());
      std::vector<TermScorer> other_scorers;
      for (std::size_t i = 0; i < scorers_.size(); ++i) {
        if (clause_indices_[i] != deferred_merge->clause_index) other_scorers.push_back(scorers_[i]);
      }
      skip_thresholds =
          compute_skip_thresholds(other_scorers, max_score, collector.threshold(), segment_.doc_count());
    }
    run_merge(*deferred_merge, candidates, skip_thresholds);
  }
  search_scorers(constrained_docs, collector);
}

/// Runs the search and returns true if the query is a single phrase with a non-negative weight, and none of
/// its rewrites occurs. Otherwise returns false.
bool SegmentScorer::try_search_phrase(TopDocsCollector& collector) const {
  if (query_.clauses.size() != 1 || !query_.clauses[0].slop || !query_.paths.empty() ||
      weights_.clauses[0].weight < 0 || weights_.clauses[0].primary_weight)
    return false;
  const ScoredFields scored_fields = get_scored_fields(0);
  const auto make_matcher = [&](const AnalyzedQuery::TermExpansion& expansion) {
    return matcher_.make_phrase_matcher(query_.clauses[0], expansion, scored_fields.view);
  };
  for (const AnalyzedQuery::TermExpansion& rewrite : std::span(query_.expansions).subspan(1)) {
    std::optional<PhraseMatcher> phrase = make_matcher(rewrite);
    if (phrase && !phrase->find_matches(get_accepted_candidates()).docs.empty()) return false;
  }
  if (std::optional<PhraseMatcher> phrase = make_matcher(query_.expansions[0]))
    phrase->search_top_k(scored_fields, weights_.clauses[0].weight, get_accepted_candidates(), collector);
  return true;
}

/// Chooses and runs the top-k algorithm. If `constrained_docs` is not null, it replaces the segment's
/// accepted documents.
void SegmentScorer::search_scorers(const DocSet* constrained_docs, TopDocsCollector& collector) const {
  if (scorers_.empty() && path_scorers_.empty()) return;
  const std::size_t doc_count = segment_.doc_count();
  const bool can_prune = needs_bounds_ && scorers_.size() + path_scorers_.size() <= kMaxBoundedTerms &&
                         path_scorers_.size() <= kMaxBoundedPaths &&
                         std::ranges::all_of(scorers_, is_usable_bound, &TermScorer::max_score) &&
                         std::ranges::all_of(path_scorers_, is_usable_bound, [](const PathScorer& path) {
                           return path.get_depth_level(1).max_score;
                         });
  if (can_prune && path_scorers_.empty() && should_use_block_max(scorers_.size(), doc_count, collector.k())) {
    const auto filter_blocks = [this, constrained_docs](std::span<const std::uint32_t> blocks,
                                                        std::uint64_t* words) {
      if (constrained_docs == nullptr) accepted_docs_.read_block_masks(segment_index_, blocks, words);
      for (std::size_t i = 0; constrained_docs != nullptr && i < blocks.size(); ++i)
        words[i] = constrained_docs->words()[blocks[i]];
    };
    search_block_max(scorers_, filter_blocks, collector);
    return;
  }
  if (accepted_docs_.count(segment_index_) == 0) return;
  const DocSet* accepted =
      constrained_docs == nullptr ? accepted_docs_.get_bitset(segment_index_) : constrained_docs;
  if (scorers_.empty() && path_scorers_.size() == 1 && path_scorers_[0].weight() > 0) {
    path_scorers_[0].search(accepted, doc_count, collector);
  } else if (!can_prune) {
    search_exhaustive(accepted, collector);
  } else if (!path_scorers_.empty()) {
    const PathBounds path_bounds(path_scorers_, doc_count);
    search_by_doc_bounds(scorers_, &path_bounds, accepted, doc_count, collector);
    if (path_bounds.baseline() == 0 || path_bounds.baseline() < collector.threshold()) return;
    // The baseline reaches the threshold, so a document that shares only a broad category may be in the top
    // k.
    collector.reset(collector.k(), collector.threshold());
    search_exhaustive(accepted, collector);
  } else {
    search_by_doc_bounds(scorers_, nullptr, accepted, doc_count, collector);
  }
}

void SegmentScorer::search_exhaustive(const DocSet* accepted, TopDocsCollector& collector) const {
  const simd::TextKernels& kernels = simd::text_kernels();
  const std::size_t doc_count = segment_.doc_count();
  thread_local Array<float> score_buffer;
  thread_local Array<DocId> doc_buffer;
  float* scores = ensure_scratch_size(score_buffer, doc_count);
  DocId* docs = ensure_scratch_size(doc_buffer, doc_count + 8);
  std::fill_n(scores, doc_count, 0);
  DocSet matched = DocSet::make_empty(doc_count);
  add_clause_scores(scorers_, {scores, doc_count}, [&](std::size_t scorer_index, float* sums) {
    kernels.list_docs(scorers_[scorer_index].scored_list.postings, docs);
    kernels.score_all_postings(scorers_[scorer_index].scored_list, docs, sums, matched.words().data());
  });
  for (const PathScorer& path : path_scorers_) {
    DocSet path_docs = path.get_matching_docs();
    if (accepted != nullptr) path_docs &= *accepted;
    path.add_scores(path_docs, scores);
    matched |= path_docs;
  }
  if (accepted != nullptr) matched &= *accepted;
  const std::size_t count = kernels.list_members(matched.words().data(), matched.words().size(), docs);
  collect_in_batches(docs, count, [&](std::size_t i) { return scores[docs[i]]; }, collector);
}

/// Scores and collects all of `docs`, which must all match the query.
void SegmentScorer::collect_docs(std::span<const DocId> docs, TopDocsCollector& collector) const {
  Array<float> scores(docs.size());
  compute_scores(docs, scores);
  collect_in_batches(docs.data(), docs.size(), [&](std::size_t i) { return scores[i]; }, collector);
}

void SegmentScorer::compute_scores(std::span<const DocId> docs, std::span<float> scores) const {
  std::ranges::fill(scores, 0);
  std::vector<std::uint8_t> matched(docs.size(), 0);
  add_clause_scores(scorers_, scores, [&](std::size_t scorer_index, float* sums) {
    simd::text_kernels().score_docs(scorers_[scorer_index].scored_list, docs.data(), docs.size(), sums,
                                    matched.data());
  });
  for (std::size_t i = 0; i < docs.size(); ++i) {
    for (const PathScorer& path : path_scorers_) {
      const std::optional<float> path_score = path.score(docs[i]);
      scores[i] += path_score.value_or(0);
      matched[i] |= path_score ? 1 : 0;
    }
    if (matched[i] == 0) scores[i] = kNoMatch;
  }
}

void SegmentScorer::score_docs(std::span<const DocId> docs, std::span<float> scores) {
  Candidates candidates(segment_.doc_count(),
                        has_only_term_clauses() ? Array<DocId>() : Array<DocId>(docs.begin(), docs.end()));
  if (has_global_constraint()) candidates = matcher_.filter_candidates(query_.constraints[0], candidates);
  create_scorers(candidates);
  run_pending_merges(candidates);
  compute_scores(docs, scores);
  if (!has_global_constraint()) return;
  for (std::size_t i = 0; i < docs.size(); ++i) {
    if (!std::ranges::binary_search(candidates.list(), docs[i])) scores[i] = kNoMatch;
  }
}

}  // namespace corymb
