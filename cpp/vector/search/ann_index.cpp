#include "vector/search/ann_index.hpp"

#include <cmath>

#include "vector/search/calibration.hpp"
#include "vector/store/section_names.hpp"

namespace corymb::vec {
namespace {

/// A store with fewer rows is too small to benefit from training a quantizer.
constexpr std::size_t kMinTrainingRows = 2048;
/// With fewer nodes, scanning the codes is about as fast as a graph search.
constexpr std::size_t kMinGraphNodes = 4096;
/// A segment that reuses a quantizer has no graph. To keep probing fast, it may have at most this many rows,
/// and its row count may be at most a third of the reference index's node count.
constexpr std::size_t kMaxRowsForReuse = 32768;
/// The segment stores a copy of the reused quantizer, which may be at most this many times the size of the
/// segment's vectors as float32.
constexpr std::size_t kMaxQuantizerSizeRatio = 5;
/// A segment of format version 1 was not calibrated and may have near-duplicates, so it aims for a miss rate
/// of at most 0.01.
constexpr StoppingCalibration kVersion1Calibration = {1.1F, -6.64F};

bool can_reuse_quantizer(const VectorStore& store, const AnnIndex& reference_index) {
  return store.size() <= std::min(kMaxRowsForReuse, reference_index.nodes.size() / 3) &&
         store.size() * store.dimension() * sizeof(float) * kMaxQuantizerSizeRatio >=
             reference_index.quantizer.byte_size();
}

Array<Id> assign_lists(const Points& points, const Panels& centroids, ExecutionContext& context) {
  return get_key_ids(find_nearest_centroids(points, make_id_range(points.size()), centroids, context));
}

std::optional<AnnIndex> build_with_reused_quantizer(const VectorStore& store, const AnnIndex& reference_index,
                                                    ExecutionContext& context) {
  const Quantizer& quantizer = reference_index.quantizer;
  DistinctRows rows(store, context);
  const std::optional<Points> points =
      quantizer.metric_transform().transform_rows(store, rows.first_rows, context);
  if (!points) return std::nullopt;
  const Array<Id> lists = assign_lists(*points, Panels(quantizer.get_centroids()), context);
  if (!quantizer.is_suitable_for(*points, lists)) return std::nullopt;
  const Groups groups(lists, quantizer.list_count());
  return AnnIndex{quantizer, NodeMap(std::move(rows), groups.members, groups.starts),
                  quantizer.encode(*points, lists, groups.members, context), reference_index.calibration};
}

/// Returns the number of inverted lists. The count balances the time to compare a query with every centroid
/// against the time to scan the codes of a list.
std::size_t choose_list_count(std::size_t node_count, Method method) {
  const double count = std::sqrt(static_cast<double>(node_count)) * (method == Method::kIvf ? 4 : 1);
  return std::clamp<std::size_t>(static_cast<std::size_t>(count), 1, Quantizer::kMaxLists);
}

std::optional<AnnIndex> train_index(const VectorStore& store, const VectorOptions& options,
                                    ExecutionContext& context) {
  const Method method = options.method;
  DistinctRows rows(store, context);
  const MetricTransform metric_transform(store);
  std::optional<Points> points = metric_transform.transform_rows(store, rows.first_rows, context);
  if (!points) return std::nullopt;
  const std::size_t size = points->size();
  const Panels centroids =
      Panels::pack(train_centroids(*points, make_id_range(size), choose_list_count(size, method), context));
  const Array<Id> lists = assign_lists(*points, centroids, context);
  const Groups groups(lists, centroids.size());
  const Quantizer quantizer(metric_transform, centroids, *points, lists, store, context);

  std::optional<Subclusters> subclusters;
  if (method != Method::kIvf && size >= kMinGraphNodes && Graph::can_build(size, options))
    subclusters.emplace(*points, groups, context);
  const Ids order = subclusters ? subclusters->order : groups.members;
  AnnIndex index{quantizer, NodeMap(std::move(rows), order, groups.starts),
                 quantizer.encode(*points, lists, order, context)};
  if (subclusters) {
    points = points->gather(order, context);
    if (method == Method::kNgt) index.tree.emplace(*points, store.metric(), context);
    if (store.metric() == Metric::kDot) {
      metric_transform.invert_points(*points, context);
      subclusters->update_centroids(*points, make_id_range(size), context);
    }
    index.graph.emplace(*points, *subclusters, centroids.size(), options, context);
  }
  points.reset();
  calibrate_index(store, index, method, context);
  return index;
}

}  // namespace

std::optional<AnnIndex> AnnIndex::build(const VectorStore& store, const VectorOptions& options,
                                        const AnnIndex* reference_index, ExecutionContext& context) {
  if (reference_index != nullptr && can_reuse_quantizer(store, *reference_index)) {
    if (std::optional<AnnIndex> index = build_with_reused_quantizer(store, *reference_index, context))
      return index;
  }
  if (store.size() < kMinTrainingRows) return std::nullopt;
  return train_index(store, options, context);
}

std::optional<AnnIndex> AnnIndex::read(const SectionReader& in, const VectorStore& store) {
  if (!in.has(section_names::kQuantizerHeader)) return std::nullopt;
  const Quantizer quantizer(in, store);
  const std::size_t centroid_count = quantizer.list_count();
  const NodeMap nodes(in, store.size(), centroid_count);
  const auto read_codes = [&](std::string_view name, const ScalarQuantizer& scalar_quantizer) {
    return MaybeOwnedArray(
        in.read_array<std::uint8_t>(name, nodes.size() * scalar_quantizer.shape().bytes()));
  };
  AnnIndex index{quantizer,
                 nodes,
                 {read_codes(section_names::kCoarseCodes, quantizer.coarse()),
                  read_codes(section_names::kFineCodes, quantizer.fine()),
                  {}}};
  if (store.metric() == Metric::kPoincare && !index.codes.coarse.empty())
    index.codes.weights = MaybeOwnedArray(in.read_array<float>(section_names::kWeights, nodes.size()));
  index.calibration = in.has(section_names::kStoppingCalibration)
                          ? in.read_value<StoppingCalibration>(section_names::kStoppingCalibration)
                          : kVersion1Calibration;
  check_integrity(index.calibration.exponent >= 1, "calibration of a vector field");
  if (in.has(section_names::kEdges)) index.graph.emplace(in, nodes.size(), centroid_count);
  if (in.has(section_names::kLeafEntryPoints)) index.tree.emplace(in, nodes.size());
  return index;
}

void AnnIndex::write(const SectionWriter& out) const {
  quantizer.write(out);
  nodes.write(out);
  codes.coarse.write(out, section_names::kCoarseCodes);
  codes.fine.write(out, section_names::kFineCodes);
  if (!codes.weights.empty()) codes.weights.write(out, section_names::kWeights);
  out.write_value(section_names::kStoppingCalibration, calibration);
  if (graph) graph->write(out);
  if (tree) tree->write(out);
}

}  // namespace corymb::vec
