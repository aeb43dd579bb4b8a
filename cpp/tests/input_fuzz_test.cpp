// Fuzzes the parsers with malformed input. The library's own errors are accepted. A crash, a hang or any
// other exception fails the test.

#include <doctest/doctest.h>

#include "analysis/tokenizer.hpp"
#include "document/iso8601.hpp"
#include "document/key_resolver.hpp"
#include "document/key_set.hpp"
#include "filter/sort_key.hpp"
#include "lexical/terms/synonyms.hpp"
#include "search/presentation/highlighter.hpp"
#include "search/query/spelling.hpp"
#include "search/searcher.hpp"
#include "taxonomy/path.hpp"
#include "tests/support/catalog.hpp"
#include "tests/support/fuzzing.hpp"

namespace corymb::testing {
namespace {

/// A copy of a string in an allocation of exactly its size, so that AddressSanitizer detects a read past the
/// end.
class ExactSizeBuffer {
 public:
  explicit ExactSizeBuffer(std::string_view text) : bytes_(text.begin(), text.end()) {}
  std::string_view view() const { return {bytes_.data(), bytes_.size()}; }

 private:
  std::vector<char> bytes_;
};

/// Returns random text in several scripts, in which an occasional extra or missing byte breaks the UTF-8.
std::string make_random_text(Random& random) {
  constexpr std::string_view kPieces[] = {
      " ",      " ",       " ",      "/",  " / ",  "'",  "’",  "s", "the", "word",   "Ward",   "w1",    "7",
      "é",      "e\u0301", "\u0301", "猫", "東京", "か", "한", "𝐱", "🙂",  "\u00A0", "\u3000", "\t",    "ß",
      "\u00AD", {"\0", 1}, "-",      "_",  ".",    ",",  "&",  "+", "Box", "ก",      "เ",      "\u0640"};
  std::string text;
  for (std::size_t count = random() % 24; count > 0; --count) {
    const std::string_view piece = kPieces[random() % std::size(kPieces)];
    for (std::size_t repeat_count = random() % 40 == 0 ? random() % 300 : 1; repeat_count > 0; --repeat_count)
      text += piece;
    if (random() % 40 == 0) text += static_cast<char>(random());
    if (random() % 40 == 0 && !text.empty()) text.pop_back();
  }
  return text;
}

Snapshot upsert_random_titles(const Index& index, Random& random) {
  Batch batch(*index.head());
  for (std::int64_t id = 0; id < 4; ++id) {
    ValueWriter out;
    out.write_container(Type::kDict, [&] {
      out.write_string("title");
      out.write_string(make_random_text(random));
    });
    batch.add_document(out.bytes());
    batch.end_row(id);
  }
  ExecutionContext context(1);
  return index.upsert(*index.head(), batch, SequencePolicy::kAppend, get_catalog_normalizer(), context);
}

void check_query(const Snapshot& snapshot, const Sum::Clause& clause, std::string_view displayed_text) {
  const Query query{Sum{{clause}}};
  const Searcher searcher(snapshot, nullptr, get_catalog_normalizer());
  const std::vector<Hit> hits = searcher.search(&query, {});
  REQUIRE(hits.size() == searcher.count(&query));
  for (const Hit& hit : hits) REQUIRE(searcher.explain(&query, hit).score == hit.score);
  for (const Highlighter::Mark& mark :
       Highlighter(query, snapshot, get_catalog_normalizer()).find_marks("title", displayed_text)) {
    REQUIRE(mark.begin < mark.end);
    REQUIRE(mark.end <= displayed_text.size());
  }
}

bool fuzz_words(Random& random) {
  const std::string text = make_random_text(random);
  const ExactSizeBuffer input(text);
  Tokenizer tokenizer;
  const std::string lowercase_text = to_ascii_lower(text);
  for (const std::string_view word :
       tokenizer.split(input.view(), {static_cast<AnalyzerVersion>(1 + random() % 2)})) {
    REQUIRE(!word.empty());
    REQUIRE(lowercase_text.compare(tokenizer.get_offset(word), word.size(), word) == 0);
  }
  for (const DerivedWord& word : tokenizer.derived_words()) {
    REQUIRE(word.begin < word.end);
    REQUIRE(word.end <= text.size());
    REQUIRE(tokenizer.get_text(word).size() <= word.end - word.begin);
  }
  const Snapshot snapshot = upsert_random_titles(Index(make_catalog_schema()), random);
  return call_allowing_errors([&] {
    check_query(
        snapshot,
        {1, Match{text, {}, 1 + random() % 3, static_cast<Fuzziness>(random() % 3), random() % 2 == 0}},
        input.view());
    check_query(snapshot, {1, Phrase{text, {}, static_cast<std::uint32_t>(random() % 3)}}, input.view());
    for (const Correction& correction :
         find_corrections(snapshot, get_catalog_normalizer(), input.view(), std::nullopt))
      REQUIRE(correction.end <= text.size());
  });
}

bool fuzz_synonyms(Random& random) {
  const Snapshot snapshot = upsert_random_titles(Index(make_catalog_schema()), random);
  const auto make_short_text = [&] { return make_random_text(random).substr(0, random() % 24); };
  std::vector<SynonymRule> rules(1 + random() % 4);
  for (SynonymRule& rule : rules)
    rule = {{make_short_text(), make_short_text()},
            {make_short_text(), make_short_text(), "word"},
            random() % 2 == 0};
  const std::string text = make_short_text() + " " + rules[0].sources[0] + " " + rules.back().sources[1];
  return call_allowing_errors([&] {
    auto synonyms = std::make_shared<Synonyms>();
    for (std::size_t group = 0; group < snapshot.schema->text_groups.size(); ++group)
      synonyms->tables.emplace_back(rules, snapshot.make_analyzer(group, get_catalog_normalizer()));
    check_query(
        snapshot,
        {1,
         Match{
             text, {}, 1 + random() % 3, static_cast<Fuzziness>(random() % 3), random() % 2 == 0, synonyms}},
        text);
  });
}

bool fuzz_path(Random& random) {
  const ExactSizeBuffer path(make_random_text(random));
  const std::string separator =
      random() % 2 == 0 ? "/" : make_random_text(random).substr(0, random() % 4) + " ";
  return call_allowing_errors([&] {
    const std::vector<std::string_view> labels = split_path(path.view(), separator);
    const std::vector<std::string_view> prefixes = list_path_prefixes(path.view(), separator);
    REQUIRE(labels.size() == prefixes.size());
    for (std::size_t i = 0; i < labels.size(); ++i) {
      REQUIRE(!labels[i].empty());
      REQUIRE(prefixes[i].ends_with(labels[i]));
    }
  });
}

void write_random_value(ValueWriter& out, Random& random, int depth) {
  const auto write_items = [&] {
    for (std::size_t count = 2 * (random() % 3); count > 0; --count)
      write_random_value(out, random, depth + 1);
  };
  const std::function<void()> writers[] = {
      [&] { out.write_none(); },
      [&] { out.write_bool(random() % 2 == 0); },
      [&] { out.write_int(static_cast<std::int64_t>(random()) >> random() % 64); },
      [&] { out.write_big_int(std::string(1 + random() % 40, static_cast<char>(random()))); },
      [&] { out.write_float(std::bit_cast<double>(random())); },
      [&] { out.write_string(random() % 2 == 0 ? "a" : make_random_text(random)); },
      [&] { out.write_date(static_cast<std::int32_t>(random())); },
      [&] {
        out.write_date_time({static_cast<std::int64_t>(random()), 0, random() % 2 == 0 ? "" : "Europe/Oslo"});
      },
      [&] { out.write_container(Type::kList, write_items); },
      [&] { out.write_container(Type::kDict, write_items); }};
  writers[depth == 0 ? 8 + random() % 2 : random() % (depth < 5 ? 10 : 8)]();
}

bool fuzz_value(Random& random) {
  ValueWriter out;
  write_random_value(out, random, 0);
  std::string bytes = out.bytes();
  for (std::size_t count = random() % 3; count > 0; --count)
    bytes[random() % bytes.size()] = static_cast<char>(random() >> (56 + random() % 8));
  const ExactSizeBuffer input(
      std::string_view(bytes).substr(0, random() % 8 == 0 ? random() % bytes.size() : bytes.size()));
  return call_allowing_errors([&] {
    const Value value(input.view());
    split_list_key(make_key(value));
    make_key(KeyResolver("a.a").resolve(value).value_or(Value()));
    KeySet keys;
    keys.add(value);
    if (value.type() == Type::kString) {
      keys.find_similar(value.string());
      parse_iso8601(value.string());
    }
  });
}

TEST_CASE("fuzzed words never crash") { REQUIRE(run_fuzzer(150, fuzz_words) > 0.5); }
TEST_CASE("fuzzed synonyms never crash") { REQUIRE(run_fuzzer(150, fuzz_synonyms) > 0.5); }
TEST_CASE("fuzzed paths never crash") { REQUIRE(run_fuzzer(3000, fuzz_path) > 0.5); }
TEST_CASE("fuzzed values never crash") { REQUIRE(run_fuzzer(3000, fuzz_value) > 0.25); }

}  // namespace
}  // namespace corymb::testing
