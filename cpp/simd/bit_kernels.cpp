#include "simd/bit_kernels.hpp"

#include "simd/level.hpp"

namespace corymb::simd {

const BitKernels& bit_kernels() { return CORYMB_PICK_KERNELS(bit_kernels); }

}  // namespace corymb::simd
