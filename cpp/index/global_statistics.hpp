#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

namespace corymb {

/// Term, path and spelling counts summed over all shards, which a shard uses instead of its local counts.
///
/// If `totals` lacks a key that a search needs, the shard's local count is recorded, and the search's result
/// must be discarded. The caller sums the recorded counts of all shards by key, and repeats the search. A
/// query's terms depend on the spelling keys, which describe the indexed words, so the search may have to be
/// repeated several times. Analysis treats an unknown spelling total as 0 and ignores the local count, so
/// that every shard records the same keys.
class GlobalStatistics {
 public:
  using Counts = std::map<std::string, std::uint64_t>;

  /// The first byte of a key.
  static constexpr char kSpellingKeyPrefix = 's';
  static constexpr char kCountKeyPrefix = 'c';

  explicit GlobalStatistics(Counts totals) : totals_(std::move(totals)) {}

  const Counts& totals() const { return totals_; }

  /// Returns the total for `key`. If there is none, records `local_count` and returns nullopt.
  std::optional<std::uint64_t> find_or_record_total(std::string key, std::uint64_t local_count) const {
    if (const auto found = totals_.find(key); found != totals_.end()) return found->second;
    const std::scoped_lock guard(mutex_);
    recorded_counts_[std::move(key)] = local_count;
    return std::nullopt;
  }

  /// Like `find_or_record_total`, but returns `local_count` if there is no total.
  std::uint64_t get_or_record_total(std::string key, std::uint64_t local_count) const {
    return find_or_record_total(std::move(key), local_count).value_or(local_count);
  }

  Counts get_recorded_counts() const {
    const std::scoped_lock guard(mutex_);
    return recorded_counts_;
  }

 private:
  Counts totals_;
  mutable std::mutex mutex_;
  mutable Counts recorded_counts_;
};

/// Returns `kind` followed by each of `parts`, each terminated by 0xFF. Appending parts extends the key, so
/// keys can be looked up by prefix.
template <class... Parts>
std::string make_statistics_key(char kind, const Parts&... parts) {
  std::string key(1, kind);
  const auto append = [&]<class Part>(const Part& part) {
    if constexpr (std::is_integral_v<Part>) {
      key.append(std::to_string(part));
    } else {
      key.append(part);
    }
    key += '\xFF';  // This byte never occurs in UTF-8.
  };
  (append(parts), ...);
  return key;
}

}  // namespace corymb
