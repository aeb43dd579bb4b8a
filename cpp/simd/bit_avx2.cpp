#include "simd/bit_kernels.hpp"
#include "simd/lanes_avx2.hpp"

#include "simd/bit_kernels.inc"

const corymb::simd::BitKernels corymb::simd::bit_kernels_avx2 = kBitKernels;
