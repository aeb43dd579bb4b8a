#include "simd/bit_kernels.hpp"
#include "simd/lanes_avx512.hpp"

#include "simd/bit_kernels.inc"

const corymb::simd::BitKernels corymb::simd::bit_kernels_avx512 = kBitKernels;
