#pragma once

#include <cstdint>

#include "memory/array.hpp"

namespace corymb {

/// A token stream stored as word indices. An index below 0xFFFF takes two bytes, which covers nearly all
/// tokens because frequent words are interned early. Other indices take an escape code and four bytes.
class TokenBuffer {
 public:
  void reserve(std::size_t count) { units_.reserve(count); }
  std::size_t end() const { return units_.size(); }

  void add_word(std::uint32_t word) {
    if (word >= kEscapeCode) {
      units_.push_back(kEscapeCode);
      units_.push_back(word >> 16);
    }
    units_.push_back(static_cast<std::uint16_t>(word));
  }

  template <class Visit>
  void for_each(std::size_t begin, std::size_t end, const Visit& visit) const {
    for (const std::uint16_t *unit = units_.data() + begin, *last = units_.data() + end; unit != last;
         ++unit) {
      std::uint32_t word = *unit;
      if (word == kEscapeCode) {
        word = std::uint32_t{unit[1]} << 16 | unit[2];
        unit += 2;
      }
      visit(word);
    }
  }

 private:
  static constexpr std::uint16_t kEscapeCode = 0xFFFF;

  Array<std::uint16_t> units_;
};

}  // namespace corymb
