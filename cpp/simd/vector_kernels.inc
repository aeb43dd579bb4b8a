// The implementation of VectorKernels. Each instruction set's file includes it after defining its primitives.

// clang-format off: each file depends on the earlier ones.
#include "simd/vector_rows.inc"
#include "simd/vector_points.inc"
#include "simd/vector_codes.inc"
#include "simd/vector_keys.inc"
// clang-format on

namespace corymb::simd {
namespace {

constexpr VectorKernels kVectorKernels = {
    {kRowKernels<float>, kRowKernels<std::uint16_t>, kRowKernels<std::int8_t>},
    compute_double_sums,
    find_max_abs,
    scale_values,
    quantize_to_int16,
    multiply_panels<Result::kProduct>,
    multiply_panels<Result::kDistance>,
    compute_distances_to,
    apply_hadamard_stage,
    quantize_to_int8,
    estimate_distances,
    filter_unvisited,
    list_set_bits,
    select_below,
    sort_small};

}  // namespace
}  // namespace corymb::simd
