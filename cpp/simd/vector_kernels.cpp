#include "simd/vector_kernels.hpp"

#include "simd/level.hpp"

namespace corymb::simd {

const VectorKernels& vector_kernels() {
#ifdef __aarch64__
  if (level() == Level::kNeon) return vector_kernels_neon;
#endif
  return CORYMB_PICK_KERNELS(vector_kernels);
}

}  // namespace corymb::simd
