#pragma once

#include <cstddef>
#include <cstdint>

namespace corymb::simd {

/// The result of `find_word_runs`.
struct WordRuns {
  std::size_t edge_count;
  bool is_ascii;
};

/// A non-owning view of one term's postings in one segment.
///
/// A block is 64 consecutive DocIds, and a superblock is 64 consecutive blocks. Every list has one header for
/// each block that contains the term, and one offset within the block for each posting. The header holds the
/// block max: an upper bound on the term's tf factor in that block, quantized so that 255 represents 1.
///
/// A dense list also has the arrays `bitmaps`, `block_starts` and `block_maxima`, which give random access by
/// block. A list without `bitmaps` is sparse.
struct PostingList {
  /// For each block, the documents that contain the term. Null in a sparse list.
  const std::uint64_t* bitmaps;
  /// For each non-empty block, the index of its first posting.
  const std::uint32_t* block_starts;
  /// For each block, its block max, or 0 if the block is empty.
  const std::uint8_t* block_maxima;

  /// Each header is `block << 14 | (posting_count - 1) << 8 | block_max`. Sorted by block.
  const std::uint32_t* headers;
  std::size_t header_count;
  const std::uint8_t* offsets;

  /// For each posting, a `code_width`-byte index into the table of per-field term frequencies.
  const std::uint8_t* codes;
  std::uint32_t code_width;
  std::uint32_t size;
  std::uint32_t block_count;
};

inline constexpr unsigned kHeaderBlockShift = 14;
inline constexpr unsigned kHeaderSizeShift = 8;

/// A posting list with its scoring parameters. The score of a posting is `weight * (tf / (tf + (base + slope
/// * length)))`, or `weight * sqrt(tf / length)` if `is_tf_idf`. A posting whose tf is 0 does not match.
struct ScoredList {
  PostingList postings;
  /// `frequencies` is indexed by posting code, and `lengths` by DocId.
  const float* frequencies;
  const float* lengths;
  float weight;
  float base;
  float slope;
  bool is_tf_idf;
};

inline constexpr std::size_t kMaxBatchBlocks = 256;

/// Blocks that are pruned together. Each occupies one slot of the arrays.
///
/// A document's bound slack is the amount by which its score bound can still decrease before the document is
/// no longer competitive. A slot is active while any of its documents has a slack above 0.
struct BlockBatch {
  alignas(64) std::uint8_t bound_slack[kMaxBatchBlocks][64];
  std::uint32_t blocks[kMaxBatchBlocks];
  /// For each slot, the documents that contain at least one of the terms processed so far.
  std::uint64_t matched[kMaxBatchBlocks];
  std::uint32_t active_slots[kMaxBatchBlocks];
  std::size_t active_count;
};

/// A read position in a sparse list: a header index, and the index of that block's first posting.
struct PostingCursor {
  std::uint32_t header;
  std::uint32_t posting;
};

/// A dense list and its fixed-point weight, as input to `add_dense_bounds`.
struct WeightedBitmaps {
  const std::uint64_t* bitmaps;
  const std::uint8_t* block_maxima;
  std::uint16_t weight;
};

inline constexpr std::uint32_t kNoPosting = ~std::uint32_t{0};

/// The output sizes of `select_docs_in_band`.
struct SelectionCounts {
  std::size_t block_count;
  std::size_t candidate_count;
};

/// Kernels for tokenization and BM25 scoring. All SIMD levels return bit-identical results.
struct TextKernels {
  /// Copies `text` to `lowered` with ASCII letters lowercased. Writes to `edges` the begin and end offsets of
  /// each run of ASCII letters, digits and non-ASCII bytes.
  ///
  /// Writes to `specials` the offsets at which a run may not be a simple word, followed by UINT32_MAX. They
  /// are: the start of a sequence of non-ASCII bytes; a change of case or between letters and digits; `_`,
  /// `+` or `#` after a run; and the start of a run after `_`, or after another run and one of `&',-.`.
  ///
  /// All outputs need a capacity of `size + 64`.
  WordRuns (*find_word_runs)(const char* text, std::size_t size, char* lowered, std::uint32_t* edges,
                             std::uint32_t* specials);

  /// Writes the indices of the set bits in `words[0..count)` to `docs`, and returns their count. `docs` needs
  /// 8 elements of padding.
  std::size_t (*list_members)(const std::uint64_t* words, std::size_t count, std::uint32_t* docs);

  /// Compacts `docs` in place to those whose bit is set in `words`, and returns the new count.
  std::size_t (*filter_docs)(const std::uint64_t* words, std::uint32_t* docs, std::size_t count);

  /// Decodes the DocId of every posting into `docs`, which needs 8 elements of padding.
  void (*list_docs)(const PostingList& list, std::uint32_t* docs);

  /// Adds each posting's score to `scores[doc]` and sets bit `doc` of `matched`. `docs` is the output of
  /// `list_docs`.
  void (*score_all_postings)(const ScoredList& list, const std::uint32_t* docs, float* scores,
                             std::uint64_t* matched);

  /// Sets `postings[i]` to the index of the posting for `docs[i]`, or to kNoPosting. `docs` must be
  /// ascending. A sparse list is read starting at `cursor`; pass the returned cursor to the call for the next
  /// documents.
  PostingCursor (*find_postings)(const PostingList& list, PostingCursor cursor, const std::uint32_t* docs,
                                 std::size_t count, std::uint32_t* postings);

  /// For each `docs[i]` that matches `list`, adds its score to `scores[i]` and sets `matched[i]` to 1. `docs`
  /// must be ascending.
  void (*score_docs)(const ScoredList& list, const std::uint32_t* docs, std::size_t count, float* scores,
                     std::uint8_t* matched);

  /// Computes the three arrays of a dense list from the block headers of `list`.
  void (*build_dense_form)(const PostingList& list, std::uint64_t* bitmaps, std::uint32_t* block_starts,
                           std::uint8_t* block_maxima);

  /// Gives a sparse list random access without building bitmaps. Fills `block_maxima` as for a dense list,
  /// and sets `packed_starts[block] = first_posting << 6 | (posting_count - 1)` for each non-empty block.
  void (*expand_headers)(const PostingList& list, std::uint8_t* block_maxima, std::uint32_t* packed_starts);

  /// Adds `block_maxima[i] * weight / 256`, rounded up, to `bounds[i]` for `64 * superblock_count` blocks.
  void (*add_bounds)(const std::uint8_t* block_maxima, std::uint16_t weight, std::size_t superblock_count,
                     std::uint16_t* bounds);

  std::uint16_t (*find_max_bound)(const std::uint16_t* bounds, std::size_t superblock_count);

  /// Writes the blocks with `low <= bounds[block] <= high` to `blocks`, and returns their count. `blocks`
  /// needs 8 elements of padding.
  std::size_t (*select_blocks)(const std::uint16_t* bounds, std::size_t superblock_count, std::uint16_t low,
                               std::uint16_t high, std::uint32_t* blocks);

  /// Activates the first `count` slots of `batch`. Documents in `accepted[slot]` get a slack of
  /// `initial_slack[slot]`, and the others get 0.
  void (*initialize_slots)(const std::uint8_t* initial_slack, const std::uint64_t* accepted,
                           std::size_t count, BlockBatch& batch);

  /// For each active slot, stores the list's bitmap in `bitmaps[slot]`, and subtracts `block_max * weight /
  /// 65536`, rounded down, from the slack of the documents that lack the term. Deactivates slots with no
  /// slack left. `weight` must be below 2^24. For a sparse list, `block_maxima` and `block_starts` must point
  /// to the outputs of `expand_headers`.
  void (*subtract_missing_term_bound)(const PostingList& list, std::uint32_t weight, std::uint64_t* bitmaps,
                                      BlockBatch& batch);

  /// Writes `64 * slot + offset` to `candidates` for each matched document with a slack above 0, and returns
  /// their count. `candidates` needs 8 elements of padding.
  std::size_t (*select_docs)(const BlockBatch& batch, std::uint32_t* candidates);

  /// For each posting of a sparse list from `cursor` up to block `end` (exclusive), adds `block_max * weight
  /// / 256`, rounded up, to `sums[doc]` with saturation. Returns the advanced cursor.
  PostingCursor (*add_sparse_bounds)(const PostingList& list, PostingCursor cursor, std::uint16_t weight,
                                     std::uint32_t end, std::uint8_t* sums);

  /// Like `add_sparse_bounds`, for `count` dense lists and the blocks in [`begin`, `end`).
  void (*add_dense_bounds)(const WeightedBitmaps* lists, std::size_t count, std::uint32_t begin,
                           std::uint32_t end, std::uint8_t* sums);

  /// For each block in [`begin`, `end`), zeroes the `sums` of documents outside `accepted`, and stores the
  /// maximum sum in `block_bounds[block]`. A null `accepted` accepts all documents.
  void (*compute_block_bounds)(std::uint8_t* sums, const std::uint64_t* accepted, std::uint32_t begin,
                               std::uint32_t end, std::uint8_t* block_bounds);

  /// Counts the bytes that are at least `low`. `bytes` has `group_count` groups of 64, of which one in every
  /// `stride` is read.
  std::size_t (*count_at_least)(const std::uint8_t* bytes, std::size_t group_count, std::size_t stride,
                                std::uint8_t low);

  /// Selects the documents with `low <= sums[doc] <= high`. Writes their blocks to `blocks`, and the
  /// documents to `candidates` as `64 * slot + offset`, where `slot` is an index into `blocks`. Both outputs
  /// need 8 elements of padding.
  SelectionCounts (*select_docs_in_band)(const std::uint8_t* sums, const std::uint8_t* block_bounds,
                                         std::size_t superblock_count, std::uint8_t low, std::uint8_t high,
                                         std::uint32_t* blocks, std::uint32_t* candidates);

  /// Reads the headers of a sparse list from `cursor` up to header index `end` (exclusive). `slots[block]` is
  /// the block's slot plus 1, or 0 if it has none. For each block with a slot, sets `bitmaps[slot]` and
  /// `packed_starts[block] = first_posting << 6`.
  void (*load_candidate_blocks)(const PostingList& list, PostingCursor cursor, std::uint32_t end,
                                const std::uint32_t* slots, std::uint64_t* bitmaps,
                                std::uint32_t* packed_starts);

  /// Adds the score of `candidates[j]`, encoded as `64 * slot + offset`, to `scores[j]`. `blocks` and
  /// `bitmaps` are indexed by slot. For a sparse list, `block_starts` must point to its packed starts.
  void (*score_candidates)(const ScoredList& list, const std::uint32_t* blocks, const std::uint64_t* bitmaps,
                           const std::uint32_t* candidates, std::size_t count, float* scores);
};

extern const TextKernels text_kernels_scalar, text_kernels_avx2, text_kernels_avx512;

const TextKernels& text_kernels();

}  // namespace corymb::simd
