#include "simd/lanes_avx2.hpp"
#include "simd/text_kernels.hpp"

#include "simd/text_kernels.inc"

const corymb::simd::TextKernels corymb::simd::text_kernels_avx2 = kTextKernels;
