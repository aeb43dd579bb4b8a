#include "simd/text_kernels.hpp"

#include "simd/level.hpp"

namespace corymb::simd {

const TextKernels& text_kernels() { return CORYMB_PICK_KERNELS(text_kernels); }

}  // namespace corymb::simd
