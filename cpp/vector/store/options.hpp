#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace corymb {

inline constexpr std::size_t kMaxDimension = 16384;
inline constexpr std::size_t kMaxM = 128;

enum class Metric : std::uint8_t { kCosine, kDot, kEuclidean, kPoincare };
enum class Method : std::uint8_t { kHnsw, kExact, kIvf, kNgt };
enum class Storage : std::uint8_t { kFloat32, kFloat16, kInt8 };

/// The schema's options for a vector field.
struct VectorOptions {
  Metric metric = Metric::kCosine;
  Method method = Method::kHnsw;
  Storage storage = Storage::kFloat32;
  /// HNSW's M: the degree of the upper layers, and half the degree of the base layer.
  std::size_t m = 24;
  /// The number of nearest nodes among which the build selects each node's neighbors.
  std::size_t ef_construction = 160;

  /// Parses the option names of the public API. Throws a ValueError that lists the allowed names.
  static VectorOptions parse(std::string_view metric, std::string_view method, std::string_view storage);

  /// Sets the graph's parameters, and derives one that is absent from the other. Throws a ValueError if one
  /// is out of range, or if `method` builds no graph.
  void set_graph_parameters(std::optional<std::int64_t> new_m,
                            std::optional<std::int64_t> new_ef_construction);
};

/// The search parameters of a nearest-neighbor query.
struct NearOptions {
  /// The beam width of a graph search, or the number of lists to probe under `ivf` (FAISS's `efSearch` and
  /// `nprobe`). If 0, each query stops when it is expected to have reached `recall`.
  std::size_t ef = 0;
  float recall = 0.95F;
  std::optional<float> min_score;
  bool exact = false;
};

/// Returns the reason why `values` is not a valid vector under `metric`, such as "value 3 is NaN", or nullopt
/// if it is valid. The same rules apply to stored vectors and to queries.
std::optional<std::string> find_vector_error(std::span<const float> values, Metric metric);

}  // namespace corymb
