#include "vector/search/kd_tree.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cfloat>
#include <cmath>

#include "vector/store/section_names.hpp"

namespace corymb::vec {
namespace {

/// Under `cosine`, the vectors lie on a sphere, so the limit is one higher.
constexpr std::size_t kMaxTreeDimension = 5;
constexpr std::size_t kMinTreeRows = 256;
/// A leaf has at most this many nodes, and at least half as many.
constexpr std::size_t kMaxLeafSize = 32;
/// Bounds are loosened by this relative amount, to cover the rounding of scores to float.
constexpr double kBoundTolerance = 2e-6;

std::size_t get_box_size(std::size_t dimension) { return 2 * dimension + 1; }

class KdTreeBuilder {
 public:
  KdTreeBuilder(const VectorStore& store, Ids rows) : dimension_(store.dimension()), points_(rows.size()) {
    float values[simd::kWidthAlignment];
    for (Id i = 0; i < rows.size(); ++i) {
      store.read(rows[i], values);
      const double norm =
          std::sqrt(simd::vector_kernels().compute_double_sums(values, values, dimension_).sum_of_squares);
      const double divisor = store.metric() == Metric::kCosine ? norm : 1;
      points_[i].index = i;
      points_[i].norm = std::nextafter(static_cast<float>(std::min(norm, double{FLT_MAX})), 0.0F);
      for (std::size_t axis = 0; axis < dimension_; ++axis)
        points_[i].values[axis] = static_cast<float>(values[axis] / divisor);
    }
  }

  /// Returns the position at which partition `index` of `partition_count` equal ones starts.
  std::size_t get_partition_start(std::size_t index, std::size_t partition_count) const {
    return index * points_.size() / partition_count;
  }

  /// Writes the box of a partition. Unless the partition is a leaf, also splits it at the median of its
  /// widest dimension.
  void build_tree_node(std::size_t index, std::size_t partition_count, bool is_leaf, float* box) {
    const std::span points(points_.data() + get_partition_start(index, partition_count),
                           points_.data() + get_partition_start(index + 1, partition_count));
    Point low = points.front();
    Point high = low;
    for (const Point& point : points) {
      low.norm = std::min(low.norm, point.norm);
      for (std::size_t axis = 0; axis < point.values.size(); ++axis) {
        low.values[axis] = std::min(low.values[axis], point.values[axis]);
        high.values[axis] = std::max(high.values[axis], point.values[axis]);
      }
    }
    std::copy_n(low.values.begin(), dimension_, box);
    std::copy_n(high.values.begin(), dimension_, box + dimension_);
    box[2 * dimension_] = low.norm;
    if (is_leaf) return;
    std::size_t widest_axis = 0;
    for (std::size_t axis = 1; axis < dimension_; ++axis) {
      if (high.values[axis] - low.values[axis] > high.values[widest_axis] - low.values[widest_axis])
        widest_axis = axis;
    }
    Point* median = &points_[get_partition_start(2 * index + 1, 2 * partition_count)];
    std::nth_element(
        points.data(), median, points.data() + points.size(),
        [&](const Point& a, const Point& b) { return a.values[widest_axis] < b.values[widest_axis]; });
  }

  Array<Id> get_order() const {
    Array<Id> order(points_.size());
    std::ranges::transform(points_, order.begin(), &Point::index);
    return order;
  }

 private:
  struct Point {
    std::array<float, kMaxTreeDimension + 1> values{};
    float norm = 0;
    Id index = 0;
  };

  std::size_t dimension_;
  std::vector<Point> points_;
};

/// A depth-first search that visits the more promising child first. It compares *costs*, which fall as scores
/// rise and are cheaper to bound.
class KdTreeSearch {
 public:
  KdTreeSearch(const NodeMap& nodes, const float* boxes, const SegmentRequest& request,
               const ExactQuery& query, TopKCollector& collector)
      : nodes_(nodes),
        boxes_(boxes),
        request_(request),
        query_(query),
        collector_(collector),
        metric_(request.store->metric()),
        dimension_(request.store->dimension()),
        max_cost_(compute_max_cost()) {}

  void visit(std::size_t tree_node) {
    const std::size_t first_leaf = nodes_.list_count() - 1;
    if (tree_node >= first_leaf) return scan_leaf(static_cast<Id>(tree_node - first_leaf));
    const std::size_t left = 2 * tree_node + 1;
    const double costs[2] = {compute_min_cost(left), compute_min_cost(left + 1)};
    const std::size_t first = costs[1] < costs[0] ? 1 : 0;
    if (costs[first] <= max_cost_) visit(left + first);
    if (costs[1 - first] <= max_cost_) visit(left + 1 - first);
  }

 private:
  /// Returns a lower bound on the cost of the vectors under `tree_node`.
  double compute_min_cost(std::size_t tree_node) const {
    const float* box = boxes_ + tree_node * get_box_size(dimension_);
    double cost = 0;
    if (metric_ == Metric::kDot) {
      for (std::size_t axis = 0; axis < dimension_; ++axis) {
        const double product = std::max(double{query_.values[axis]} * box[axis],
                                        double{query_.values[axis]} * box[dimension_ + axis]);
        cost -= product + kBoundTolerance * std::abs(product);
      }
      return cost - FLT_MIN;
    }
    for (std::size_t axis = 0; axis < dimension_; ++axis) {
      const double gap = double{std::min(std::max(query_.values[axis], box[axis]), box[dimension_ + axis])} -
                         query_.values[axis];
      cost += gap * gap;
    }
    return metric_ == Metric::kPoincare ? cost / (1 - double{box[2 * dimension_]} * box[2 * dimension_])
                                        : cost;
  }

  /// Returns the cost above which a vector cannot enter the collector.
  double compute_max_cost() const {
    const double score = collector_.min_competitive_score();
    // Scores that overflow are clamped to -FLT_MAX, so they tie whatever their cost.
    if (score <= -FLT_MAX) return kInfinity;
    if (metric_ == Metric::kDot) return -score;
    if (metric_ == Metric::kCosine) return 2 - 2 * score + kBoundTolerance;
    const double distance = -score * (1 + kBoundTolerance) + FLT_MIN;
    const double root =
        metric_ == Metric::kEuclidean
            ? distance
            : std::sinh(distance / 2) * std::sqrt(std::max(1 - query_.norm * query_.norm, DBL_EPSILON));
    return root * root;
  }

  void scan_leaf(Id leaf) {
    Id leaf_nodes[kMaxLeafSize];
    Id rows[kMaxLeafSize];
    float scores[kMaxLeafSize];
    std::size_t count = 0;
    for (Id node = nodes_.get_list_start(leaf); node < nodes_.get_list_start(leaf + 1); ++node) {
      leaf_nodes[count] = node;
      rows[count] = nodes_.get_first_row(node);
      count += request_.is_allowed(nodes_, node) ? 1 : 0;
    }
    request_.store->score(query_, {rows, count}, VectorStore::Prefetch::kDisabled, scores);
    for (std::size_t i = 0; i < count; ++i) {
      if (scores[i] >= collector_.min_competitive_score())
        request_.collect_rows(nodes_, leaf_nodes[i], scores[i], collector_);
    }
    max_cost_ = compute_max_cost();
  }

  const NodeMap& nodes_;
  const float* boxes_;
  const SegmentRequest& request_;
  const ExactQuery& query_;
  TopKCollector& collector_;
  Metric metric_;
  std::size_t dimension_;
  double max_cost_;
};

}  // namespace

bool KdTree::is_suitable_for(const VectorStore& store) {
  return store.size() >= kMinTreeRows &&
         store.dimension() <= kMaxTreeDimension + (store.metric() == Metric::kCosine ? 1 : 0);
}

KdTree KdTree::build(const VectorStore& store, ExecutionContext& context) {
  DistinctRows rows(store, context);
  KdTreeBuilder builder(store, rows.first_rows);
  const std::size_t leaf_count = std::bit_ceil(round_up(rows.first_rows.size(), kMaxLeafSize) / kMaxLeafSize);
  const std::size_t box_size = get_box_size(store.dimension());
  Array<float> boxes((2 * leaf_count - 1) * box_size);
  for (std::size_t partition_count = 1; partition_count <= leaf_count; partition_count *= 2) {
    // Each task handles about `kLeavesPerTask` leaves' worth of points.
    constexpr std::size_t kLeavesPerTask = 1024;
    context.for_each_block(partition_count, partition_count * kLeavesPerTask / leaf_count + 1,
                           [&](std::size_t begin, std::size_t end, std::size_t) {
                             for (std::size_t index = begin; index < end; ++index)
                               builder.build_tree_node(index, partition_count, partition_count == leaf_count,
                                                       &boxes[(partition_count - 1 + index) * box_size]);
                           });
  }
  Array<Id> leaf_starts(leaf_count + 1);
  for (std::size_t leaf = 0; leaf <= leaf_count; ++leaf)
    leaf_starts[leaf] = static_cast<Id>(builder.get_partition_start(leaf, leaf_count));
  return {NodeMap(std::move(rows), builder.get_order(), std::move(leaf_starts)),
          MaybeOwnedArray(std::move(boxes))};
}

std::optional<KdTree> KdTree::read(const SectionReader& in, const VectorStore& store) {
  if (!in.has(section_names::kBoxes)) return std::nullopt;
  const std::span<const float> boxes = in.read_array<float>(section_names::kBoxes);
  const std::size_t box_size = get_box_size(store.dimension());
  const std::size_t leaf_count = (boxes.size() / box_size + 1) / 2;
  check_integrity(leaf_count > 0 && boxes.size() == (2 * leaf_count - 1) * box_size, "boxes of a k-d tree");
  const NodeMap nodes(in, store.size(), leaf_count);
  for (Id leaf = 0; leaf < leaf_count && in.needs_validation(); ++leaf)
    check_integrity(nodes.get_list_start(leaf + 1) - nodes.get_list_start(leaf) <= kMaxLeafSize,
                    "leaves of a k-d tree");
  return KdTree(nodes, MaybeOwnedArray(boxes));
}

void KdTree::write(const SectionWriter& out) const {
  nodes_.write(out);
  boxes_.write(out, section_names::kBoxes);
}

void KdTree::search(const SegmentRequest& request, const ExactQuery& query, TopKCollector& collector) const {
  KdTreeSearch(nodes_, boxes_.data(), request, query, collector).visit(0);
}

}  // namespace corymb::vec
