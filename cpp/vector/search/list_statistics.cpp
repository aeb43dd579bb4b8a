#include "vector/search/list_statistics.hpp"

#include <algorithm>
#include <optional>

namespace corymb::vec {
namespace {

constexpr std::size_t kSamplesPerList = 32;
/// Keeps the spread of a list with a single node, or with identical nodes, above zero.
constexpr float kMinSquaredRadius = 1e-12F;

}  // namespace

ListStatistics::ListStatistics(const VectorStore& store, const NodeMap& nodes, const Quantizer& quantizer)
    : node_counts(nodes.list_count(), 0),
      squared_radii(nodes.list_count(), 1),
      inverse_weights(nodes.list_count(), 1) {
  const Points& centroids = quantizer.get_centroids();
  ExecutionContext serial_context;
  Array<Id> rows;
  Array<float> residual;
  for (Id list = 0; list < nodes.list_count(); ++list) {
    const std::size_t node_count = nodes.get_list_start(list + 1) - nodes.get_list_start(list);
    node_counts[list] = static_cast<float>(node_count);
    rows.resize(std::min(node_count, kSamplesPerList));
    for (std::size_t i = 0; i < rows.size(); ++i)
      rows[i] =
          nodes.get_first_row(nodes.get_list_start(list) + static_cast<Id>(i * node_count / rows.size()));
    const std::optional<Points> sample =
        quantizer.metric_transform().transform_rows(store, rows, serial_context);
    if (!sample || rows.empty()) continue;
    float squared_norm_sum = 0;
    float min_weight = kInfinity;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      residual.assign(sample->width(), 0);
      sample->add_scaled_to(i, 1, residual.data());
      centroids.add_scaled_to(list, -1, residual.data());
      squared_norm_sum += compute_dot_product(residual.data(), residual.data(), residual.size());
      min_weight = std::min(min_weight, sample->get_factors(i).weight);
    }
    squared_radii[list] = std::max(kMinSquaredRadius, squared_norm_sum / static_cast<float>(rows.size()));
    inverse_weights[list] = 1 / min_weight;
  }
}

}  // namespace corymb::vec
