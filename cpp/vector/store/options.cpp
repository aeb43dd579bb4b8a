#include "vector/store/options.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/errors.hpp"
#include "simd/vector_kernels.hpp"

namespace corymb {
namespace {

constexpr std::int64_t kMinM = 2;
constexpr std::int64_t kMaxEfConstruction = 4096;

std::size_t check_graph_parameter(std::string_view name, std::int64_t value, std::int64_t min_value,
                                  std::int64_t max_value, Method method) {
  if (method != Method::kHnsw && method != Method::kNgt)
    throw ValueError(std::string(name) +
                     " applies only to the methods 'hnsw' and 'ngt', which build a graph");
  if (value < min_value || value > max_value) {
    throw ValueError(std::string(name) + " must be between " + std::to_string(min_value) + " and " +
                     std::to_string(max_value) + ", got " + std::to_string(value));
  }
  return static_cast<std::size_t>(value);
}

/// Returns the enumerator whose value is the index of `text` in `names`.
template <class Enum, std::size_t N>
Enum parse_enum(std::string_view option, const std::array<std::string_view, N>& names,
                std::string_view text) {
  const auto position = std::ranges::find(names, text);
  if (position != names.end()) return static_cast<Enum>(position - names.begin());
  std::string allowed;
  for (const std::string_view name : names)
    allowed += (allowed.empty() ? "'" : ", '") + std::string(name) + "'";
  throw ValueError(std::string(option) + " must be one of " + allowed + ", got '" + std::string(text) + "'");
}

}  // namespace

VectorOptions VectorOptions::parse(std::string_view metric, std::string_view method,
                                   std::string_view storage) {
  return {parse_enum<Metric, 4>("metric", {"cosine", "dot", "euclidean", "poincare"}, metric),
          parse_enum<Method, 4>("method", {"hnsw", "exact", "ivf", "ngt"}, method),
          parse_enum<Storage, 3>("storage", {"float32", "float16", "int8"}, storage)};
}

void VectorOptions::set_graph_parameters(std::optional<std::int64_t> new_m,
                                         std::optional<std::int64_t> new_ef_construction) {
  if (new_m) m = check_graph_parameter("m", *new_m, kMinM, kMaxM, method);
  ef_construction = std::max(ef_construction, 4 * m);
  if (!new_ef_construction) return;
  ef_construction = check_graph_parameter("ef_construction", *new_ef_construction, new_m.value_or(kMinM),
                                          kMaxEfConstruction, method);
  m = std::min(m, ef_construction);
}

std::optional<std::string> find_vector_error(std::span<const float> values, Metric metric) {
  const float max_abs = simd::vector_kernels().find_max_abs(values.data(), values.size());
  if (!std::isfinite(max_abs)) {
    const auto non_finite = std::ranges::find_if(values, [](float value) { return !std::isfinite(value); });
    return "value " + std::to_string(non_finite - values.begin()) +
           (std::isnan(*non_finite) ? " is NaN" : " is infinite");
  }
  if (metric == Metric::kCosine && max_abs == 0) return "cosine similarity is undefined for a zero vector";
  if (metric == Metric::kPoincare) {
    double squared_norm = 0;
    for (const double value : values) squared_norm += value * value;
    if (squared_norm >= 1)
      return "the poincare metric requires a norm below 1, got " + std::to_string(std::sqrt(squared_norm));
  }
  return std::nullopt;
}

}  // namespace corymb
