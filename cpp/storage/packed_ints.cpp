#include "storage/packed_ints.hpp"

#include <bit>

namespace corymb {
namespace {

static_assert(std::endian::native == std::endian::little, "sections are read in place");

struct PackedHeader {
  std::uint64_t count;
  std::uint64_t width;
};

template <class T>
std::uint64_t find_max_value(const std::uint8_t* data, std::size_t count) {
  T max_value = 0;
  for (std::size_t i = 0; i < count; ++i)
    max_value = std::max(max_value, load_unaligned<T>(data + i * sizeof(T)));
  return max_value;
}

template <class T>
void narrow_values(std::span<const std::uint32_t> values, std::uint8_t* __restrict out) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto value = static_cast<T>(values[i]);
    std::memcpy(out + i * sizeof(T), &value, sizeof(T));
  }
}

}  // namespace

PackedInts::PackedInts(Bytes section, std::string_view name) {
  const std::span bytes(reinterpret_cast<const std::uint8_t*>(section.data()), section.size());
  check_integrity(bytes.size() >= kCacheLineSize, name);
  const auto header = load_unaligned<PackedHeader>(bytes.data());
  check_integrity(std::has_single_bit(header.width) && header.width <= 8 && header.count <= bytes.size() &&
                      bytes.size() == kCacheLineSize + get_padded_size(header.count) * header.width,
                  name);
  data_ = bytes.data() + kCacheLineSize;
  size_ = header.count;
  width_ = header.width;
  mask_ = ~std::uint64_t{0} >> (64 - 8 * width_);
}

PackedInts::PackedInts(const SectionReader& in, std::string_view name, std::size_t count)
    : PackedInts(in, name) {
  check_integrity(size_ == count, name);
}

std::uint64_t PackedInts::find_max() const {
  const auto find = width_ == 1   ? find_max_value<std::uint8_t>
                    : width_ == 2 ? find_max_value<std::uint16_t>
                    : width_ == 4 ? find_max_value<std::uint32_t>
                                  : find_max_value<std::uint64_t>;
  return find(data_, size_);
}

bool PackedInts::are_valid_offsets(std::uint64_t item_count) const {
  bool is_valid = size_ > 0 && (*this)[0] == 0 && (*this)[size_ - 1] == item_count;
  for (std::size_t i = 1; i < size_; ++i) is_valid &= (*this)[i - 1] <= (*this)[i];
  return is_valid;
}

std::size_t get_packed_width(std::uint64_t max_value) {
  return std::bit_ceil<std::size_t>((std::bit_width(max_value) + 7) / 8);
}

void pack_values(std::span<const std::uint32_t> values, std::size_t width, std::uint8_t* out) {
  const auto narrow = width == 1   ? narrow_values<std::uint8_t>
                      : width == 2 ? narrow_values<std::uint16_t>
                                   : narrow_values<std::uint32_t>;
  narrow(values, out);
}

void write_packed_chunks(const SectionWriter& out, std::string_view name, std::size_t width,
                         std::vector<Bytes> chunks) {
  std::size_t byte_count = 0;
  for (const Bytes chunk : chunks) byte_count += chunk.size();
  const PackedHeader header{byte_count / width, width};
  std::vector<std::byte> header_bytes(kCacheLineSize);
  std::memcpy(header_bytes.data(), &header, sizeof header);
  const std::vector<std::byte> padding(get_padded_size(header.count) * width - byte_count);
  chunks.insert(chunks.begin(), header_bytes);
  if (!padding.empty()) chunks.emplace_back(padding);
  out.write_chunks(name, chunks);
}

PackedWriter::PackedWriter(std::size_t count, std::uint64_t max_value)
    : width_(get_packed_width(max_value)), bytes_(kCacheLineSize + get_padded_size(count) * width_) {
  std::memset(bytes_.data(), 0, bytes_.size());
  const PackedHeader header{count, width_};
  std::memcpy(bytes_.data(), &header, sizeof header);
}

}  // namespace corymb
