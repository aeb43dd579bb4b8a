#include "index/live_segment.hpp"

#include "document/key_resolver.hpp"

namespace corymb {

LiveSegment::LiveSegment(std::shared_ptr<const Segment> segment, std::optional<DocSet> live)
    : segment_(std::move(segment)),
      live_(std::move(live)),
      live_count_(live_ ? live_->count() : segment_->doc_count()) {}

LiveSegment::LiveSegment(const LiveSegment& previous, DocSet live)
    : LiveSegment(previous.segment_, std::move(live)) {
  const auto* computed_counts = previous.deleted_counts_.peek();
  previous_deleted_counts_ =
      computed_counts == nullptr ? previous.previous_deleted_counts_ : *computed_counts;
}

std::size_t LiveSegment::count_docs_with_term(std::size_t group, FieldMask mask, TermId term,
                                              Occurrences occurrences) const {
  const InvertedIndex& column = segment_->text(group);
  const auto compute_count = [&] { return column.count_docs(term, mask, live(), occurrences); };
  if (!live_ && mask == segment_->schema().text_groups[group].all_fields()) return compute_count();
  // Both counts are then equal and share one cache entry. That does not hold for a subset of the fields.
  if (mask == column.group().all_fields() && column.is_always_primary(term)) occurrences = Occurrences::kAll;
  return term_counts_
      .get(std::tuple(group, mask, occurrences), [&] { return CountCache(column.term_count()); })
      .get(term, compute_count);
}

std::size_t LiveSegment::count_subtree_docs(std::size_t taxonomy, CategoryId category) const {
  const TaxonomyColumn& column = segment_->taxonomy(taxonomy);
  return category_counts_.get(taxonomy, [&] { return CountCache(column.category_count()); })
      .get(category, [&] {
        DocSet docs = column.get_subtree_docs(category);
        if (live_) docs &= *live_;
        return docs.count();
      });
}

std::span<const std::uint64_t> LiveSegment::total_lengths(std::size_t group) const {
  const InvertedIndex& column = segment_->text(group);
  if (!live_) return column.total_lengths();
  return total_lengths_.get(group, [&] {
    std::vector<std::uint64_t> totals = column.total_lengths();
    DocSet deleted = *live_;
    deleted.invert();
    deleted.for_each([&](DocId doc) {
      for (std::size_t field = 0; field < totals.size(); ++field)
        totals[field] -= column.lengths()[doc * totals.size() + field];
    });
    return totals;
  });
}

std::span<const std::uint64_t> LiveSegment::get_deleted_counts(std::size_t slot_index) const {
  if (!live_) return {};
  const auto compute_count = [&] {
    return std::make_shared<const DeletedCounts>(*segment_, *live_, previous_deleted_counts_.get());
  };
  return deleted_counts_.get(compute_count)->counts_by_slot[slot_index];
}

std::uint64_t LiveSegment::word_count(std::size_t group, std::uint32_t word) const {
  const InvertedIndex& column = segment_->text(group);
  if (column.group().counts_words)
    return column.word_count(word,
                             get_deleted_counts(segment_->schema().get_slot_index(FieldKind::kText, group)));
  const std::uint32_t encoded_term = column.get_word_term(word);
  return encoded_term < kFirstTerm
             ? 0
             : count_docs_with_term(group, column.group().all_fields(), encoded_term - kFirstTerm);
}

KindMask LiveSegment::get_value_kinds(std::string_view key) const {
  if (const KindMask* kinds = value_kinds_.peek(key)) return *kinds;
  const SortedDocValues& column = segment_->column(key);
  return column.ordinal_count() == 1 ? 0 : value_kinds_.get(key, [&] { return column.get_kinds(live()); });
}

bool LiveSegment::has_key(std::string_view key) const {
  if (get_value_kinds(key) != 0) return true;
  return segment_->get_columns().get_keys().may_contain(key) && key_presence_.get(key, [&] {
    KeyResolver resolver(key);
    for (DocId doc = 0; doc < segment_->doc_count(); ++doc) {
      if ((!live_ || live_->contains(doc)) && resolver.resolve(Value(segment_->documents()[doc])))
        return true;
    }
    return false;
  });
}

}  // namespace corymb
