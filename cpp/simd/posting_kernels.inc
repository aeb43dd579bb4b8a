// The TextKernels that decode, look up and score postings, and the functions that all TextKernels share.

namespace corymb::simd {
namespace {

/// Postings are scored in chunks of this size: the inputs are gathered, divided with SIMD, and scattered.
constexpr std::size_t kChunkSize = 256;

/// Writes `base + i` to `out` for each set bit i, and returns the end of the output. It writes four values
/// per iteration, so most words need only one iteration; `out` must have padding for the excess.
inline std::uint32_t* list_bits(std::uint64_t bits, std::uint32_t base, std::uint32_t* out) {
  std::uint32_t* const end = out + __builtin_popcountll(bits);
  do {
    for (int i = 0; i < 4; ++i, bits &= bits - 1)
      *out++ = base + __builtin_ctzll(bits | std::uint64_t{1} << 63);
  } while (bits != 0);
  return end;
}

inline std::uint32_t count_bits_below(std::uint64_t bits, std::uint32_t offset) {
  return __builtin_popcountll(bits & ((std::uint64_t{1} << offset) - 1));
}

inline std::uint32_t get_posting_count(std::uint32_t header) { return (header >> kHeaderSizeShift & 63) + 1; }

/// Sets `out[i] = base + offsets[i]` for `size` values. May write up to 7 values past the end.
inline void decode_docs(const std::uint8_t* offsets, std::size_t size, std::uint32_t base,
                        std::uint32_t* out) {
  widen_offsets(offsets, base, out);
  for (std::size_t offset = 8; __builtin_expect(offset < size, 0); offset += 8)
    widen_offsets(offsets + offset, base, out + offset);
}

inline float get_frequency(const ScoredList& list, std::size_t posting) {
  std::uint32_t code = 0;
  std::memcpy(&code, list.postings.codes + posting * list.postings.code_width, sizeof code);
  return list.frequencies[code & (~std::uint32_t{0} >> (32 - 8 * list.postings.code_width))];
}

/// Replaces `count` term frequencies in `tfs`, all positive, by their scores.
inline void compute_scores(const ScoredList& list, float* __restrict tfs, const float* __restrict lengths,
                           std::size_t count) {
  if (list.is_tf_idf) {
    for (std::size_t i = 0; i < count; ++i)
      tfs[i] = list.weight * __builtin_sqrtf(tfs[i] / (lengths[i] > tfs[i] ? lengths[i] : tfs[i]));
    return;
  }
  for (std::size_t i = 0; i < count; ++i)
    tfs[i] = list.weight * (tfs[i] / (tfs[i] + (list.base + list.slope * lengths[i])));
}

std::size_t list_members(const std::uint64_t* words, std::size_t count, std::uint32_t* docs) {
  std::uint32_t* next = docs;
  for (std::uint32_t first_word = 0; first_word < count; first_word += 64) {
    alignas(64) std::uint8_t is_nonzero[64] = {};
    const std::size_t size = count - first_word < 64 ? count - first_word : 64;
    for (std::size_t i = 0; i < size; ++i) is_nonzero[i] = words[first_word + i] != 0 ? 1 : 0;
    for (std::uint64_t remaining_bits = match_interval(is_nonzero, std::uint8_t{1}, std::uint8_t{1});
         remaining_bits != 0; remaining_bits &= remaining_bits - 1) {
      const std::uint32_t word = first_word + __builtin_ctzll(remaining_bits);
      next = list_bits(words[word], 64 * word, next);
    }
  }
  return next - docs;
}

std::size_t filter_docs(const std::uint64_t* words, std::uint32_t* docs, std::size_t count) {
  std::uint32_t* next = docs;
  for (std::size_t begin = 0; begin < count; begin += 64) {
    const std::size_t size = count - begin < 64 ? count - begin : 64;
    const std::uint32_t* chunk = docs + begin;
    const std::uint32_t* prefetch_docs = begin + 128 <= count ? chunk + 64 : chunk;
    alignas(64) std::uint8_t is_member[64] = {};
    for (std::size_t i = 0; i < size; ++i) {
      __builtin_prefetch(words + prefetch_docs[i] / 64);
      is_member[i] = words[chunk[i] / 64] >> (chunk[i] % 64) & 1;
    }
    for (std::uint64_t remaining_bits = match_interval(is_member, std::uint8_t{1}, std::uint8_t{1});
         remaining_bits != 0; remaining_bits &= remaining_bits - 1)
      *next++ = chunk[__builtin_ctzll(remaining_bits)];
  }
  return next - docs;
}

void list_docs(const PostingList& list, std::uint32_t* __restrict docs) {
  const std::uint8_t* __restrict offsets = list.offsets;
  for (std::size_t header = 0; header < list.header_count; ++header) {
    const std::uint32_t base = 64 * (list.headers[header] >> kHeaderBlockShift);
    const std::size_t size = get_posting_count(list.headers[header]);
    decode_docs(offsets, size, base, docs);
    docs += size;
    offsets += size;
  }
}

void score_all_postings(const ScoredList& source_list, const std::uint32_t* docs, float* scores,
                        std::uint64_t* matched) {
  const ScoredList list = source_list;
  std::uint32_t matched_docs[kChunkSize];
  float tfs[kChunkSize];
  float lengths[kChunkSize];
  for (std::size_t begin = 0; begin < list.postings.size; begin += kChunkSize) {
    const std::size_t end = begin + kChunkSize < list.postings.size ? begin + kChunkSize : list.postings.size;
    std::size_t count = 0;
    for (std::size_t posting = begin; posting < end; ++posting) {
      const float tf = get_frequency(list, posting);
      matched_docs[count] = docs[posting];
      tfs[count] = tf;
      lengths[count] = list.lengths[docs[posting]];
      count += tf > 0 ? 1 : 0;
    }
    compute_scores(list, tfs, lengths, count);
    for (std::size_t i = 0; i < count; ++i) {
      scores[matched_docs[i]] += tfs[i];
      matched[matched_docs[i] / 64] |= std::uint64_t{1} << (matched_docs[i] % 64);
    }
  }
}

PostingCursor find_postings(const PostingList& source_list, PostingCursor cursor, const std::uint32_t* docs,
                            std::size_t count, std::uint32_t* __restrict postings) {
  const PostingList list = source_list;
  // Returns kNoPosting (all ones), without a branch, if bit `offset` is clear.
  const auto get_posting_index = [](std::uint64_t bits, std::uint32_t first_posting, std::uint32_t offset) {
    return (first_posting + count_bits_below(bits, offset)) |
           (static_cast<std::uint32_t>(bits >> offset & 1) - 1);
  };
  if (list.bitmaps != nullptr) {
    for (std::size_t i = 0; i < count; ++i)
      postings[i] =
          get_posting_index(list.bitmaps[docs[i] / 64], list.block_starts[docs[i] / 64], docs[i] % 64);
    return cursor;
  }
  const auto is_before = [&](std::size_t header, std::uint32_t block) {
    return header < list.header_count && list.headers[header] >> kHeaderBlockShift < block;
  };
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint32_t block = docs[i] / 64;
    for (; is_before(cursor.header + 15, block); cursor.header += 16) {
      for (std::size_t j = 0; j < 16; ++j)
        cursor.posting += get_posting_count(list.headers[cursor.header + j]);
    }
    while (is_before(cursor.header, block))
      cursor.posting += get_posting_count(list.headers[cursor.header++]);
    postings[i] = is_before(cursor.header, block + 1)
                      ? get_posting_index(make_bitmap(list.offsets + cursor.posting,
                                                      get_posting_count(list.headers[cursor.header])),
                                          cursor.posting, docs[i] % 64)
                      : kNoPosting;
  }
  return cursor;
}

void score_docs(const ScoredList& source_list, const std::uint32_t* docs, std::size_t count, float* scores,
                std::uint8_t* matched) {
  const ScoredList list = source_list;
  std::uint32_t postings[kChunkSize];
  std::uint32_t match_indices[kChunkSize];
  float tfs[kChunkSize];
  float lengths[kChunkSize];
  PostingCursor cursor{0, 0};
  for (std::size_t begin = 0; begin < count; begin += kChunkSize) {
    const std::size_t size = count - begin < kChunkSize ? count - begin : kChunkSize;
    cursor = find_postings(list.postings, cursor, docs + begin, size, postings);
    std::size_t match_count = 0;
    for (std::size_t i = 0; i < size; ++i) {
      match_indices[match_count] = static_cast<std::uint32_t>(begin + i);
      postings[match_count] = postings[i];
      match_count += postings[i] != kNoPosting ? 1 : 0;
    }
    std::size_t kept_count = 0;
    for (std::size_t i = 0; i < match_count; ++i) {
      const float tf = get_frequency(list, postings[i]);
      tfs[kept_count] = tf;
      lengths[kept_count] = list.lengths[docs[match_indices[i]]];
      match_indices[kept_count] = match_indices[i];
      kept_count += tf > 0 ? 1 : 0;
    }
    compute_scores(list, tfs, lengths, kept_count);
    for (std::size_t i = 0; i < kept_count; ++i) {
      scores[match_indices[i]] += tfs[i];
      matched[match_indices[i]] = 1;
    }
  }
}

void build_dense_form(const PostingList& list, std::uint64_t* bitmaps, std::uint32_t* block_starts,
                      std::uint8_t* block_maxima) {
  std::memset(bitmaps, 0, list.block_count * sizeof *bitmaps);
  std::memset(block_maxima, 0, list.block_count);
  std::uint32_t first_posting = 0;
  for (const std::uint32_t *header = list.headers, *end = header + list.header_count; header != end;
       ++header) {
    const std::uint32_t block = *header >> kHeaderBlockShift;
    bitmaps[block] = make_bitmap(list.offsets + first_posting, get_posting_count(*header));
    block_starts[block] = first_posting;
    block_maxima[block] = static_cast<std::uint8_t>(*header);
    first_posting += get_posting_count(*header);
  }
}

}  // namespace
}  // namespace corymb::simd
