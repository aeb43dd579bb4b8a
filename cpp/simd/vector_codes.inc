// The kernels for quantized codes. Included by vector_kernels.inc.

namespace corymb::simd {
namespace {

constexpr std::size_t kCodeLineBytes = 64;

void apply_hadamard_stage(const float* __restrict values, const float* __restrict signs, std::size_t half,
                          float* __restrict out) {
  for (std::size_t i = 0; i < half; ++i) {
    out[2 * i] = (values[i] + values[half + i]) * signs[i];
    out[2 * i + 1] = (values[i] - values[half + i]) * signs[i + 1];
  }
}

int quantize_to_int8(const float* __restrict values, std::size_t count, float factor,
                     std::int8_t* __restrict out) {
  int sum = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const auto byte = static_cast<std::int8_t>(cast_bits<std::uint32_t>(values[i] * factor + kRoundingBias));
    out[i] = byte;
    sum += byte;
  }
  return sum;
}

/// Copies four bytes through a general-purpose register, which keeps the SIMD execution ports free.
void copy_word(const void* source, void* destination) {
  auto word = load<std::uint32_t>(source);
  asm("" : "+r"(word));
  store(destination, word);
}

/// Halves the exponents. The relative error is below 4%, and a negative input gives a huge result.
Floats approximate_square_roots(Floats values) {
  return cast_bits<Floats>((cast_bits<Words>(values) >> 1) + 0x1FBB4F2E);
}

/// `Lines` is `codes.line_count` as a compile-time constant, or 0 to read it at run time.
template <int Bits, std::size_t Lines>
void estimate_for_shape(const CodeTable& codes, const CodeQuery query, const std::uint32_t* nodes,
                        std::size_t count, float* out, float* errors) {
  const std::size_t size = kCodeLineBytes * (Lines == 0 ? codes.line_count : Lines);
  const std::uint8_t* bytes = codes.bytes;
  // Stores to `out` cannot alias this local copy of the query, so the compiler keeps it in registers.
  std::int8_t local_query[kCodeLineBytes * 8 / Bits];
  if constexpr (Lines == 1) std::memcpy(local_query, query.values, sizeof local_query);
  const std::int8_t* values = Lines == 1 ? local_query : query.values;

  // Trailers are gathered with scalar stores, and an immediate vector load of them would stall on store
  // forwarding. The dot products of a whole batch are therefore computed before the trailers are applied.
  constexpr std::size_t kBatchSize = 64;
  float centroid_distances[kBatchSize];
  float biases[kBatchSize];
  std::uint32_t scales[kBatchSize];
  const auto multiply_group = [&](const std::uint32_t* group, const std::uint32_t* prefetch_target,
                                  std::size_t batch_offset) {
    Words sums[kLanes];
#pragma GCC unroll 16
    for (std::size_t i = 0; i < kLanes; ++i) {
      const std::uint8_t* code = bytes + group[i] * size;
      sums[i] = Words{};
      for (std::size_t offset = 0; offset < size; offset += kCodeLineBytes) {
        if (prefetch_target != nullptr)
          __builtin_prefetch(bytes + prefetch_target[i] * size + offset, 0, kPrefetchToL2);
        sums[i] = add_line_products<Bits>(sums[i], code + offset, values + offset * (8 / Bits));
      }
      const auto trailer = load<CodeTrailer>(code + size - sizeof(CodeTrailer));
      copy_word(&trailer.bias, biases + batch_offset + i);
      copy_word(&trailer.scale_and_list, scales + batch_offset + i);
      copy_word(query.centroid_distances + (trailer.scale_and_list & query.list_mask),
                centroid_distances + batch_offset + i);
    }
    return to_floats(Lines == 1 ? reduce_small_registers(sums) : reduce_registers(sums));
  };
  std::uint32_t last_group[kLanes];
  for (std::size_t start = 0; start < count; start += kBatchSize) {
    const std::size_t end = count - start < kBatchSize ? count : start + kBatchSize;
    for (std::size_t first = start; first < end; first += kLanes) {
      const std::uint32_t* group = nodes + first;
      if (first + kLanes > count) {
        store(last_group,
              make_lane_indexes() < static_cast<int>(count - first) ? load<Words>(group) : Words{} + *group);
        group = last_group;
      }
      store(out + first,
            multiply_group(group,
                           first + kCodePrefetchDistance < count ? group + kCodePrefetchDistance : nullptr,
                           first - start));
    }
    for (std::size_t first = start, offset = 0; first < end; first += kLanes, offset += kLanes) {
      store(
          out + first,
          multiply_add(load<Floats>(scales + offset), load<Floats>(out + first) * query.factor + query.offset,
                       load<Floats>(biases + offset) + load<Floats>(centroid_distances + offset)));
      store(errors + first,
            load<Floats>(scales + offset) * kErrorPerScale *
                approximate_square_roots(load<Floats>(centroid_distances + offset) + query.error_base));
    }
  }
}

void estimate_distances(const CodeTable& codes, const CodeQuery& query, const std::uint32_t* nodes,
                        std::size_t count, float* out, float* errors) {
  constexpr decltype(&estimate_for_shape<2, 0>) kKernelsByShape[2][3] = {
      {estimate_for_shape<2, 0>, estimate_for_shape<2, 1>, estimate_for_shape<2, 2>},
      {estimate_for_shape<4, 0>, estimate_for_shape<4, 1>, estimate_for_shape<4, 2>}};
  kKernelsByShape[codes.bits / 4][codes.line_count <= 2 ? codes.line_count : 0](codes, query, nodes, count,
                                                                                out, errors);
}

}  // namespace
}  // namespace corymb::simd
