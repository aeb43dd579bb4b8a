#include "simd/lanes_scalar.hpp"
#include "simd/text_kernels.hpp"

#include "simd/text_kernels.inc"

const corymb::simd::TextKernels corymb::simd::text_kernels_scalar = kTextKernels;
