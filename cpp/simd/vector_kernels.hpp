#pragma once

#include <cstddef>
#include <cstdint>

namespace corymb::simd {

/// Points and float queries are zero-padded to a multiple of this many values.
inline constexpr std::size_t kWidthAlignment = 32;
/// The number of points in a panel. Kernels may also write this many values past the end of an output array.
inline constexpr std::size_t kPanelSize = 16;
/// The maximum number of left-hand rows in one matrix multiplication, chosen so that they stay in the cache.
inline constexpr std::size_t kMaxMultiplyRows = 64;
/// The prefetch distance of `estimate_distances`, in nodes.
inline constexpr std::size_t kCodePrefetchDistance = 64;
/// The `__builtin_prefetch` locality for the L2 cache, which allows far more outstanding misses than L1.
inline constexpr int kPrefetchToL2 = 2;
/// The approximate norm of a point's int16 values. It ensures that the dot product of two points fits in an
/// int32.
inline constexpr float kPointNorm = 32000;
/// The offset that makes the low byte of a packed panel value unsigned.
inline constexpr int kPackedZeroPoint = 128;

/// Twice the RMS quantization error of one level, in units of the code's scale. It is the same at 2 and 4
/// bits.
inline constexpr float kErrorPerScale = 0.65F;

/// A point equals `scale` times its int16 values. Squared distances to the point are multiplied by `weight`.
struct PointFactors {
  float scale;
  float squared_norm;
  float weight;
};

/// A row-major matrix of points with `width` values each.
struct PointTable {
  const std::int16_t* values;
  const PointFactors* factors;
  std::size_t width;
};

struct PanelFactors {
  float scale[kPanelSize];
  float squared_norm[kPanelSize];
  float weight[kPanelSize];
};

/// An array of `count` panels. A panel holds values 0 and 1 of each of its points, then values 2 and 3, and
/// so on.
///
/// If `is_packed` is true, each int16 holds two int8 values, which halves the size. The high bytes are the
/// second half of a point's values, and the low bytes are the first half plus `kPackedZeroPoint`.
struct PanelTable {
  const std::int16_t* values;
  const PanelFactors* factors;
  std::size_t count;
  bool is_packed;
};

/// The last bytes of a code. `scale_and_list` holds the bits of a float, whose low 16 bits are also the index
/// of the node's inverted list.
struct CodeTrailer {
  float bias;
  std::uint32_t scale_and_list;
};

/// An array of codes of `line_count` cache lines each. A level is one quantized component of `bits` bits. A
/// byte holds 8 / `bits` levels, with the first level in its low bits.
struct CodeTable {
  const std::uint8_t* bytes;
  std::size_t line_count;
  std::size_t bits;
};

/// The estimated distance to a code is `centroid_distances[list & list_mask] + bias + scale * (factor * dot +
/// offset)`, where `dot` is the dot product of the code's levels with `values`. The standard error of the
/// estimate is `kErrorPerScale * scale * sqrt(centroid_distances[list & list_mask] + error_base)`.
struct CodeQuery {
  /// The int8 query, in groups of 64 values: one group for each cache line of a code and each level within a
  /// byte.
  const std::int8_t* values;
  float factor;
  float offset;
  float error_base;
  const float* centroid_distances;
  std::uint32_t list_mask;
};

/// A distance and an ID, packed so that keys sort by distance and then by ID.
using Key = std::int64_t;

/// A row-major matrix of unpadded stored vectors. `scales` has one value per row, and is unused for float32.
struct RowTable {
  const void* values;
  const float* scales;
  std::size_t dimension;
};

/// A product kernel sets `product` to the dot product of the row with the query, and `sum_of_squares` to the
/// row's squared norm. A distance kernel sets `product` to 0, and `sum_of_squares` to the squared distance
/// from the row to the query.
struct RowSums {
  float product;
  float sum_of_squares;
};

/// Kernels that compute `RowSums`. `compute_one` and `compute_batch` produce bit-identical results.
struct SumKernels {
  RowSums (*compute_one)(const float* query, const void* row, float scale, std::size_t dimension);
  /// Computes the sums of the first `count` of `rows`. It prefetches ahead within the first `prefetch_count`
  /// of `rows`.
  void (*compute_batch)(const float* query, const RowTable& table, const std::uint32_t* rows,
                        std::size_t count, std::size_t prefetch_count, float* products, float* squares);
};

struct DoubleSums {
  double product;
  double sum_of_squares;
  double squared_distance;
};

/// The kernels for one storage type. They multiply a row's values by `scale`.
struct RowKernels {
  SumKernels products;
  SumKernels distances;
  /// Writes the row as zero-padded floats.
  void (*decode_row)(const void* row, float scale, std::size_t dimension, float* out);
};

struct VectorKernels {
  /// Indexed by storage type: float32, float16, int8.
  RowKernels rows[3];
  /// Computes the sums in double precision. `query` and `row` must be zero-padded.
  DoubleSums (*compute_double_sums)(const float* query, const float* row, std::size_t dimension);
  /// Returns the maximum absolute value, or NaN if any value is NaN.
  float (*find_max_abs)(const float* values, std::size_t count);
  /// Multiplies `width` values by `factor` in place.
  void (*scale_values)(float* values, std::size_t width, float factor);

  /// Quantizes `width` floats to a point. If their squared norm is outside [1e-30, 1e30], the point's values
  /// and scale are zero, and only `squared_norm` is meaningful.
  PointFactors (*quantize_to_int16)(const float* values, std::size_t width, std::int16_t* out);

  /// `compute_products` and `compute_distances` write one row of `kPanelSize * panels.count` results for each
  /// of `ids`. `count` is at most `kMaxMultiplyRows`.
  void (*compute_products)(const PointTable& points, const std::uint32_t* ids, std::size_t count,
                           const PanelTable& panels, float* out);
  void (*compute_distances)(const PointTable& points, const std::uint32_t* ids, std::size_t count,
                            const PanelTable& panels, float* out);

  /// Writes the squared distance from each of `ids` to the point `target`, multiplied by the weight of
  /// `target`.
  void (*compute_distances_to)(const PointTable& points, const std::uint32_t* ids, std::size_t count,
                               std::uint32_t target, float* out);

  /// Applies one butterfly stage of a Hadamard transform to `2 * half` values. It uses the constant-geometry
  /// form, which works for any even size. Outputs 2i and 2i + 1 are multiplied by `signs[i]` and `signs[i +
  /// 1]`.
  void (*apply_hadamard_stage)(const float* values, const float* signs, std::size_t half, float* out);

  /// Multiplies `count` values by `factor` and rounds them to int8. Returns the sum of the results.
  int (*quantize_to_int8)(const float* values, std::size_t count, float factor, std::int8_t* out);

  /// Writes the estimated distance to each of `nodes` to `out`, and its standard error, within 4%, to
  /// `errors`. It may read, but ignores, `kPanelSize` elements past the end of `nodes`.
  void (*estimate_distances)(const CodeTable& codes, const CodeQuery& query, const std::uint32_t* nodes,
                             std::size_t count, float* out, float* errors);

  /// Sets the element of `marks` for each of `nodes` to `mark`. Writes the nodes whose element had another
  /// value to `out`, which must have a capacity of `count`, and returns their count.
  std::size_t (*filter_unvisited)(const std::uint32_t* nodes, std::size_t count, std::uint8_t* marks,
                                  std::uint8_t mark, std::uint32_t* out);

  /// Writes the indexes of the set bits of `count` words in ascending order, and returns their count. It is
  /// faster than the equivalent text kernel if at least 5% of the bits are set, and slower on sparser sets.
  std::size_t (*list_set_bits)(const std::uint64_t* words, std::size_t count, std::uint32_t* out);

  /// Writes a key for each distance below `threshold`, and returns the key count. It may read one cache line
  /// past the end of `distances`.
  std::size_t (*select_below)(const float* distances, const std::uint32_t* ids, std::size_t count,
                              float threshold, Key* out);

  /// Sorts `keys` into `out` by rank sort, which is quadratic but has no data-dependent branches. It may
  /// overwrite one cache line past the end of `keys` and of `out`.
  void (*sort_small)(Key* keys, std::size_t count, Key* out);
};

extern const VectorKernels vector_kernels_scalar, vector_kernels_avx2, vector_kernels_avx512,
    vector_kernels_neon;

const VectorKernels& vector_kernels();

}  // namespace corymb::simd
