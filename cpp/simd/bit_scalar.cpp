#include "simd/bit_kernels.hpp"
#include "simd/lanes_scalar.hpp"

#include "simd/bit_kernels.inc"

const corymb::simd::BitKernels corymb::simd::bit_kernels_scalar = kBitKernels;
