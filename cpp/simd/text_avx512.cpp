#include "simd/lanes_avx512.hpp"
#include "simd/text_kernels.hpp"

#include "simd/text_kernels.inc"

const corymb::simd::TextKernels corymb::simd::text_kernels_avx512 = kTextKernels;
