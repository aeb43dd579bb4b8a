#include "storage/string_table.hpp"

#include <bit>
#include <vector>

#include "memory/hash.hpp"
#include "storage/section_names.hpp"

namespace corymb {
namespace {

/// The state of a linear probe for one string. A slot stores the string's index plus one in its low bits, and
/// `tag`, the remaining bits of the hash, in its high bits.
struct Probe {
  Probe(std::string_view text, std::size_t string_count, std::size_t table_size)
      : index_mask(static_cast<std::uint32_t>((std::uint64_t{1} << std::bit_width(string_count)) - 1)),
        slot_count(table_size) {
    const std::uint64_t hash = hash_bytes(text);
    slot = ((hash >> 32) * table_size) >> 32;
    tag = static_cast<std::uint32_t>(hash) & ~index_mask;
  }

  void advance() { slot = slot + 1 == slot_count ? 0 : slot + 1; }

  std::uint32_t index_mask;
  std::size_t slot_count;
  std::size_t slot;
  std::uint32_t tag;
};

}  // namespace

void StringList::write(std::span<const std::string_view> strings, const SectionWriter& out) {
  std::vector<Bytes> pieces;
  Array<std::uint64_t> offsets(strings.size() + 1, 0);
  for (std::size_t index = 0; index < strings.size(); ++index) {
    const Bytes bytes = std::as_bytes(std::span(strings[index]));
    offsets[index + 1] = offsets[index] + bytes.size();
    if (!pieces.empty() && pieces.back().data() + pieces.back().size() == bytes.data()) {
      pieces.back() = {pieces.back().data(), pieces.back().size() + bytes.size()};
    } else {
      pieces.push_back(bytes);
    }
  }
  out.write_chunks(storage_sections::kStringBytes, pieces);
  write_packed(out, storage_sections::kStringOffsets, offsets);
}

StringList::StringList(const SectionReader& in)
    : bytes_(in.read_array<char>(storage_sections::kStringBytes)),
      offsets_(in, storage_sections::kStringOffsets) {
  if (in.needs_validation()) check_integrity(offsets_.are_valid_offsets(bytes_.size()), "string bounds");
}

void StringTable::write(std::span<const std::string_view> strings, const SectionWriter& out) {
  StringList::write(strings, out);
  Array<std::uint32_t> slots(strings.size() + strings.size() / 3 + 1, 0);
  for (std::uint32_t index = 0; index < strings.size(); ++index) {
    Probe probe(strings[index], strings.size(), slots.size());
    while (slots[probe.slot] != 0) probe.advance();
    slots[probe.slot] = probe.tag | (index + 1);
  }
  out.write_array(storage_sections::kHashSlots, std::move(slots));
}

StringTable::StringTable(const SectionReader& in)
    : StringList(in), slots_(in.read_array<std::uint32_t>(storage_sections::kHashSlots)) {
  // At least one slot must be empty, so that every probe terminates.
  check_integrity(size() < UINT32_MAX && std::ranges::find(slots_, 0U) != slots_.end(), "hash table");
}

std::optional<std::uint32_t> StringTable::find(std::string_view text) const {
  for (Probe probe(text, size(), slots_.size()); slots_[probe.slot] != 0; probe.advance()) {
    const std::uint32_t index = (slots_[probe.slot] ^ probe.tag) - 1;
    if (index < size() && (*this)[index] == text) return index;
  }
  return std::nullopt;
}

void StringTable::prefetch_slot(std::string_view text) const {
  __builtin_prefetch(&slots_[Probe(text, size(), slots_.size()).slot]);
}

}  // namespace corymb
