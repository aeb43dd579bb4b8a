#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "memory/array.hpp"
#include "runtime/errors.hpp"

namespace corymb {

using Bytes = std::span<const std::byte>;

/// The format version that this release writes, which docs/format.md specifies. It reads every version from
/// kMinFormatVersion to kFormatVersion.
inline constexpr std::uint32_t kFormatVersion = 2;
inline constexpr std::uint32_t kMinFormatVersion = 1;

/// A section has one checksum per block of this size, so that a reader can verify only the blocks that it
/// uses.
inline constexpr std::size_t kChecksumBlockBytes = std::size_t{1} << 14;

constexpr std::size_t count_checksum_blocks(std::size_t size) {
  return (size + kChecksumBlockBytes - 1) / kChecksumBlockBytes;
}

/// A set of named byte arrays, with the same layout on the heap and in a mapped file. Each array is aligned
/// to a cache line, and is followed by at least one readable cache line, so SIMD loads may read past its end.
/// After the last `add`, the set is immutable and safe to share between threads.
class Sections {
 public:
  struct Section {
    std::string name;
    Bytes bytes;
    std::shared_ptr<const void> owner;
    /// One CRC-32C per block, where the last block includes the padding. Null if this process wrote the
    /// bytes.
    const std::uint32_t* checksums = nullptr;
    mutable std::atomic<bool> is_verified = false;

    /// Throws CorruptIndexError if the checksum of `block` does not match. `checksums` must not be null.
    void check_block(std::size_t block) const;
  };

  Sections() = default;
  explicit Sections(std::uint32_t format_version) : format_version_(format_version) {}

  /// The version of the file format in which the sections are encoded.
  std::uint32_t format_version() const { return format_version_; }

  /// `owner` must keep both `bytes` and `checksums` alive.
  void add(std::string name, Bytes bytes, std::shared_ptr<const void> owner,
           const std::uint32_t* checksums = nullptr);

  /// Returns the bytes of the section `name`, or nullopt if it does not exist. The first call for a section
  /// verifies its checksums.
  std::optional<Bytes> find(std::string_view name) const;

  /// Returns the section `name` without verifying its checksums, or null if it does not exist.
  const Section* find_unverified(std::string_view name) const;

  /// Verifies the checksums of every section of at most `max_size` bytes, even if they were verified before.
  void verify(std::size_t max_size = SIZE_MAX) const;

  const std::deque<Section>& all() const { return sections_; }
  std::size_t byte_size() const;

  /// Returns whether the bytes were read from an existing file, in which case readers must validate their
  /// structure.
  bool needs_validation() const { return !sections_.empty() && sections_.front().checksums != nullptr; }

 private:
  std::deque<Section> sections_;
  std::uint32_t format_version_ = kFormatVersion;
};

/// Rounds `size` up to a multiple of the cache line size, as a file does for each section.
constexpr std::size_t get_padded_size(std::size_t size) {
  return (size + kCacheLineSize - 1) & ~(kCacheLineSize - 1);
}

/// Reads the sections whose names start with a prefix. Results are valid for the lifetime of the Sections.
/// Each read throws CorruptIndexError if the section is missing, is corrupt or has the wrong size.
class SectionReader {
 public:
  explicit SectionReader(const Sections& sections, std::string prefix = {})
      : sections_(&sections), prefix_(std::move(prefix)) {}

  SectionReader with_prefix(std::string_view name) const {
    return SectionReader(*sections_, prefix_ + std::string(name) + '.');
  }

  /// A component whose encoding differs between format versions uses this version to select its decoder.
  std::uint32_t format_version() const { return sections_->format_version(); }
  bool needs_validation() const { return sections_->needs_validation(); }
  bool has(std::string_view name) const { return sections_->find(prefix_ + std::string(name)).has_value(); }

  template <class T>
  std::span<const T> read_array(std::string_view name) const {
    static_assert(std::is_trivially_copyable_v<T>);
    const std::optional<Bytes> bytes = sections_->find(prefix_ + std::string(name));
    if (!bytes || bytes->size() % sizeof(T) != 0) throw_invalid_section(name);
    return {reinterpret_cast<const T*>(bytes->data()), bytes->size() / sizeof(T)};
  }

  template <class T>
  std::span<const T> read_array(std::string_view name, std::size_t count) const {
    const std::span<const T> values = read_array<T>(name);
    if (values.size() != count) throw_invalid_section(name);
    return values;
  }

  template <class T>
  const T& read_value(std::string_view name) const {
    return read_array<T>(name, 1).front();
  }

  /// Returns the section `name` without verifying it, for a caller that verifies the blocks that it reads.
  const Sections::Section& get_unverified_section(std::string_view name) const;

 private:
  [[noreturn]] void throw_invalid_section(std::string_view name) const;

  const Sections* sections_;
  std::string prefix_;
};

/// The destination of new sections: the heap or a file.
class SectionSink {
 public:
  virtual ~SectionSink() = default;

  /// Adds a section that may reference `bytes` without copying them. `owner` is the Array that holds them.
  virtual void add_array(std::string name, Bytes bytes, std::shared_ptr<const void> owner) = 0;
  /// Adds a section that is the concatenation of `pieces`.
  virtual void add_pieces(std::string name, std::span<const Bytes> pieces) = 0;
  /// Finishes writing, and returns all sections that were added.
  virtual Sections finish() = 0;
};

class HeapSink final : public SectionSink {
 public:
  void add_array(std::string name, Bytes bytes, std::shared_ptr<const void> owner) override;
  void add_pieces(std::string name, std::span<const Bytes> pieces) override;
  Sections finish() override { return std::move(sections_); }

 private:
  Sections sections_;
};

/// Writes sections whose names start with a prefix. It is not thread-safe. A name has at most 56 bytes,
/// including the prefix. Stored structs must have no padding, so that every byte of a file is defined.
class SectionWriter {
 public:
  explicit SectionWriter(SectionSink& sink, std::string prefix = {})
      : sink_(&sink), prefix_(std::move(prefix)) {}

  SectionWriter with_prefix(std::string_view name) const {
    return SectionWriter(*sink_, prefix_ + std::string(name) + '.');
  }

  template <class T>
  void write_array(std::string_view name, Array<T> values) const {
    static_assert(std::is_trivially_copyable_v<T>);
    values.reserve(1);  // An empty section must be followed by a readable cache line too.
    auto owner = std::make_shared<const Array<T>>(std::move(values));
    const Bytes bytes = std::as_bytes(std::span(*owner));
    sink_->add_array(prefix_ + std::string(name), bytes, std::move(owner));
  }

  template <class T>
  void write_value(std::string_view name, const T& value) const {
    write_array(name, Array<T>(1, value));
  }

  void write_chunks(std::string_view name, std::span<const Bytes> pieces) const {
    sink_->add_pieces(prefix_ + std::string(name), pieces);
  }

 private:
  SectionSink* sink_;
  std::string prefix_;
};

}  // namespace corymb
