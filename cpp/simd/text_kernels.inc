// The implementation of TextKernels. Included once for each instruction set, after its lanes header.

// posting_kernels.inc comes first, because the other two files use its functions.
#include "simd/posting_kernels.inc"

#include "simd/block_max_kernels.inc"
#include "simd/doc_bound_kernels.inc"

namespace corymb::simd {
namespace {

/// One bit for each of 64 bytes of a text, and the bits of the preceding 64 bytes.
struct ByteMask {
  std::uint64_t bits = 0;
  std::uint64_t previous_bits = 0;

  void advance(std::uint64_t next_bits) {
    previous_bits = bits;
    bits = next_bits;
  }
  /// Returns, for each byte, the bit of the byte that is `distance` bytes before it.
  std::uint64_t look_back(unsigned distance) const {
    return bits << distance | previous_bits >> (64 - distance);
  }
};

WordRuns find_word_runs(const char* __restrict text, std::size_t size, char* __restrict lowered,
                        std::uint32_t* edges, std::uint32_t* specials) {
  if (size > 0) std::memcpy(lowered, text, size);
  std::memset(lowered + size, 0, 64);
  std::uint32_t* next_edge = edges;
  std::uint64_t any_non_ascii = 0;
  ByteMask small;
  ByteMask capital;
  ByteMask digit;
  ByteMask non_ascii;
  ByteMask word;
  ByteMask joiner;
  ByteMask underscore;
  for (std::size_t offset = 0; offset <= size; offset += 64) {
    auto* bytes = reinterpret_cast<std::uint8_t*>(lowered + offset);
    const auto match_bytes = [&](std::uint8_t low, std::uint8_t high) {
      return match_interval(bytes, low, high);
    };
    small.advance(match_bytes('a', 'z'));
    capital.advance(match_bytes('A', 'Z'));
    digit.advance(match_bytes('0', '9'));
    non_ascii.advance(match_bytes(128, 255));
    word.advance(small.bits | capital.bits | digit.bits | non_ascii.bits);
    joiner.advance(match_bytes('&', '\'') | match_bytes(',', '.'));
    underscore.advance(match_bytes('_', '_'));
    const std::uint64_t suffix_bits = underscore.bits | match_bytes('+', '+') | match_bytes('#', '#');
    for (unsigned i = 0; i < 64; ++i) bytes[i] += static_cast<std::uint8_t>(bytes[i] - 'A') < 26 ? 32 : 0;

    const std::uint64_t special_bits =
        (non_ascii.bits & ~non_ascii.look_back(1)) | (capital.bits & small.look_back(1)) |
        (small.bits & capital.look_back(1) & capital.look_back(2)) |
        (word.bits & word.look_back(1) & (digit.bits ^ digit.look_back(1))) |
        (suffix_bits & word.look_back(1)) |
        (word.bits & (underscore.look_back(1) | (joiner.look_back(1) & word.look_back(2))));
    next_edge = list_bits(word.bits ^ word.look_back(1), static_cast<std::uint32_t>(offset), next_edge);
    for (std::uint64_t bits = special_bits; bits != 0; bits &= bits - 1)
      *specials++ = static_cast<std::uint32_t>(offset) + __builtin_ctzll(bits);
    any_non_ascii |= non_ascii.bits;
  }
  *specials = UINT32_MAX;
  return {static_cast<std::size_t>(next_edge - edges), any_non_ascii == 0};
}

constexpr TextKernels kTextKernels = {find_word_runs,
                                      list_members,
                                      filter_docs,
                                      list_docs,
                                      score_all_postings,
                                      find_postings,
                                      score_docs,
                                      build_dense_form,
                                      expand_headers,
                                      add_bounds,
                                      find_max_bound,
                                      select_blocks,
                                      initialize_slots,
                                      subtract_missing_term_bound,
                                      select_docs,
                                      add_sparse_bounds,
                                      add_dense_bounds,
                                      compute_block_bounds,
                                      count_at_least,
                                      select_docs_in_band,
                                      load_candidate_blocks,
                                      score_candidates};

}  // namespace
}  // namespace corymb::simd
