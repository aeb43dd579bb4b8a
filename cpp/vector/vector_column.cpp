#include "vector/vector_column.hpp"

#include <algorithm>

#include "vector/search/ann_index.hpp"
#include "vector/search/kd_tree.hpp"

namespace corymb {
namespace {

void write_search_index(const vec::VectorStore& store, const VectorOptions& options,
                        const VectorColumn* largest_column, const SectionWriter& out,
                        ExecutionContext& context) {
  if (vec::KdTree::is_suitable_for(store)) return vec::KdTree::build(store, context).write(out);
  const bool has_reference =
      largest_column != nullptr && largest_column->store().dimension() == store.dimension();
  if (const auto index =
          vec::AnnIndex::build(store, options, has_reference ? largest_column->index() : nullptr, context))
    index->write(out);
}

}  // namespace

void VectorColumn::write(VectorRows rows, std::size_t /*doc_count*/, const VectorOptions& options,
                         const VectorColumn* largest_column, const SectionWriter& out,
                         ExecutionContext& context) {
  const vec::VectorStore store(std::move(rows.docs), std::move(rows.values), rows.dimension, options,
                               context);
  if (options.method != Method::kExact) write_search_index(store, options, largest_column, out, context);
  store.write(out);
}

VectorColumn::VectorColumn(const SectionReader& in, std::size_t doc_count, std::size_t dimension,
                           const VectorOptions& options)
    : store_(std::make_unique<vec::VectorStore>(in, doc_count, dimension, options)),
      present_(store_->size() == doc_count ? DocSet::make_full(doc_count) : DocSet::make_empty(doc_count)),
      method_(options.method) {
  if (auto index = vec::AnnIndex::read(in, *store_))
    index_ = std::make_unique<vec::AnnIndex>(std::move(*index));
  if (auto tree = vec::KdTree::read(in, *store_)) tree_ = std::make_unique<vec::KdTree>(std::move(*tree));
  if (store_->size() == doc_count) return;
  for (vec::Id row = 0; row < store_->size(); ++row) present_.insert(store_->get_doc(row));
}

VectorColumn::VectorColumn(VectorColumn&&) noexcept = default;
VectorColumn::~VectorColumn() = default;

void VectorColumn::read(DocId doc, std::span<float> out) const {
  thread_local Array<float> scratch;
  float* padded = ensure_scratch_size(scratch, vec::get_padded_width(store_->dimension()));
  store_->read(store_->find_row(doc), padded);
  std::copy_n(padded, store_->dimension(), out.begin());
}

void VectorColumn::score(std::span<const float> query, std::span<const DocId> docs,
                         std::span<float> out) const {
  thread_local vec::ExactQuery exact_query;
  exact_query.set(query, store_->metric());
  Array<vec::Id> rows(docs.size());
  std::ranges::transform(docs, rows.begin(), [&](DocId doc) { return store_->find_row(doc); });
  store_->score(exact_query, rows, vec::VectorStore::Prefetch::kEnabled, out.data());
}

}  // namespace corymb
