#include "tests/support/catalog.hpp"

#include <random>

#include "filter/sort_key.hpp"
#include "lexical/terms/synonyms.hpp"
#include "search/collectors/facets.hpp"
#include "search/presentation/highlighter.hpp"
#include "search/query/spelling.hpp"
#include "search/searcher.hpp"

namespace corymb::testing {
namespace {

constexpr std::size_t kVectorDimension = 12;

/// Treats "the" as a stop word, and stems by removing a final "s".
class PlainNormalizer final : public Normalizer {
 public:
  std::vector<std::string> get_terms(std::size_t /*group*/,
                                     std::span<const std::string_view> words) const override {
    std::vector<std::string> stems;
    stems.reserve(words.size());
    for (const std::string_view word : words)
      stems.emplace_back(word == "the" ? "" : word.substr(0, word.size() - (word.ends_with('s') ? 1 : 0)));
    return stems;
  }

  std::vector<std::string> fold(std::span<const std::string_view> labels) const override {
    return {labels.begin(), labels.end()};
  }

  std::vector<std::vector<std::string>> tokenize(std::size_t /*group*/,
                                                 std::span<const std::string_view> texts) const override {
    std::vector<std::vector<std::string>> lists;
    lists.reserve(texts.size());
    for (const std::string_view text : texts) lists.push_back({std::string(text)});
    return lists;
  }
};

const PlainNormalizer kNormalizer;

/// Writes the dict key `key`, and returns `out` so that the caller can write its value.
ValueWriter& write_key(ValueWriter& out, std::string_view key) {
  out.write_string(key);
  return out;
}

void write_text_field(ValueWriter& out, std::string_view name, double weight, int group) {
  write_key(out, name).write_container(Type::kDict, [&] {
    write_key(out, "kind").write_string("Text");
    write_key(out, "group").write_int(group);
    write_key(out, "weight").write_float(weight);
    write_key(out, "k1").write_float(1.2);
    write_key(out, "b").write_float(0.75);
    write_key(out, "positions").write_bool(group == 0);
    write_key(out, "analyzer_version").write_int(static_cast<int>(kLatestAnalyzerVersion));
  });
}

std::string make_text(std::mt19937& random, std::size_t word_count) {
  std::string text = "the";
  while (word_count-- > 0) {
    text += " w" + std::to_string(random() % (1U << random() % 8));
    if (random() % 4 == 0) text += 's';
  }
  return text;
}

std::string make_path(std::mt19937& random) {
  std::string labels = "c" + std::to_string(random() % 2);
  while (random() % 3 != 0) labels += "/c" + std::to_string(random() % 3);
  return labels;
}

std::vector<float> make_vector(std::mt19937& random) {
  std::vector<float> values(kVectorDimension);
  for (float& value : values) value = static_cast<float>(random() % 2000) - 999.5F;
  return values;
}

std::string make_product(std::mt19937& random) {
  ValueWriter out;
  const auto generate_random_int = [&](unsigned limit) {
    return static_cast<std::int32_t>(random() % limit);
  };
  out.write_container(Type::kDict, [&] {
    write_key(out, "title").write_string(make_text(random, 2));
    write_key(out, "body").write_container(Type::kList, [&] {
      while (random() % 3 != 0) out.write_string(make_text(random, generate_random_int(6)));
    });
    write_key(out, "brand").write_string(make_text(random, 1));
    write_key(out, "category").write_container(Type::kDict, [&] {
      while (random() % 3 != 0) write_key(out, make_path(random)).write_int(1 + generate_random_int(2));
    });
    if (generate_random_int(9) != 0) write_key(out, "price").write_float(generate_random_int(1000) / 2.0);
    write_key(out, "tags").write_container(Type::kList, [&] {
      // Frequent and rare elements are read through different code paths.
      while (random() % 2 != 0) out.write_int(generate_random_int(generate_random_int(4) == 0 ? 200 : 5));
    });
    write_key(out, "stock").write_container(Type::kDict, [&] {
      write_key(out, "since").write_date(generate_random_int(30));
      write_key(out, "checked").write_date_time({generate_random_int(30), 0});
    });
  });
  return out.bytes();
}

Id make_id(int product_number, std::string& name) {
  name = "sku-" + std::to_string(product_number);
  return product_number < kFirstStringIdProduct ? Id(std::int64_t{product_number}) : Id(name);
}

void append_hits(const Snapshot& snapshot, std::span<const Hit> hits, std::string& results) {
  for (const Hit& hit : hits) results += IdColumn::make_key(snapshot.id(hit)) + std::to_string(hit.score);
  results += '\n';
}

void read_documents(const Snapshot& snapshot, std::string& results) {
  std::string name;
  for (const int product_number :
       {0, 1, 63, 64, 140, 4100, kFirstStringIdProduct, kFirstStringIdProduct + 7}) {
    const std::optional<Hit> hit = snapshot.find(make_id(product_number, name));
    if (!hit) continue;
    const LiveSegment& segment = snapshot[hit->segment];
    results += make_key(Value(segment->documents()[hit->doc]));
    for (std::size_t slot = 0; slot < snapshot.dimensions.size(); ++slot) {
      if (segment->vectors(slot) == nullptr || !segment->vectors(slot)->present().contains(hit->doc))
        continue;
      std::vector<float> values(segment->dimension(slot));
      segment->vectors(slot)->read(hit->doc, values);
      results += std::to_string(values.back());
    }
  }
}

ReadOperation make_search_operation(const std::optional<Query>& query, const std::optional<Filter>& filter,
                                    std::size_t k, const std::vector<SortKey>& sort = {}) {
  return [=](const Snapshot& snapshot, std::string& results) {
    const Searcher searcher(snapshot, filter ? &*filter : nullptr, kNormalizer);
    append_hits(snapshot, searcher.search(query ? &*query : nullptr, {k, 0, sort}), results);
    results += std::to_string(searcher.count(query ? &*query : nullptr));
  };
}

/// Returns an operation that runs a grouped search, and computes its facets, explanations and highlights.
ReadOperation make_presentation_operation(const Query& query) {
  return [=](const Snapshot& snapshot, std::string& results) {
    const Searcher searcher(snapshot, nullptr, kNormalizer);
    std::vector<DocSet> matched;
    const std::vector<Hit> hits = searcher.search(&query, {.k = 3, .group_by = "price"}, &matched);
    append_hits(snapshot, hits, results);
    for (const FacetValue& entry : count_values(snapshot, matched, "tags", 3))
      results += std::string(entry.key) + entry.encoded + std::to_string(entry.count);
    for (const FacetCategory& entry : count_categories(snapshot, matched, 0, 6))
      results += entry.path + std::to_string(entry.node.count);
    for (const Hit& hit : hits) results += std::to_string(searcher.explain(&query, hit).score);
    for (const Highlighter::Mark& mark :
         Highlighter(query, snapshot, kNormalizer).find_marks("body", "w0 the w1 w100s"))
      results += std::to_string(mark.end);
  };
}

void run_spelling_and_synonyms(const Snapshot& snapshot, std::string& results) {
  for (const Correction& correction : find_corrections(snapshot, kNormalizer, "w1000 w10x w0", std::nullopt))
    results += correction.word;
  const std::vector<SynonymRule> rules = {{{"w1", "w2 w3"}, {"w0 w0", "w5"}, false}};
  auto synonyms = std::make_shared<Synonyms>();
  for (std::size_t group = 0; group < snapshot.schema->text_groups.size(); ++group)
    synonyms->tables.emplace_back(rules, snapshot.make_analyzer(group, kNormalizer));
  make_search_operation(Query{Sum{{{1, Match{.text = "w1 w2 w3", .require = 2, .synonyms = synonyms}}}}}, {},
                        3)(snapshot, results);
}

/// Returns a filter that compares the key `name` with the ints step, 2 * step, ..., count * step.
Filter make_int_filter(const std::string& name, Comparison comparison, int count, int step) {
  ValueWriter out;
  out.write_container(Type::kList, [&] {
    for (std::int64_t i = 1; i <= count; ++i) out.write_int(i * step);
  });
  return {Condition(name, comparison, Value(out.bytes()), KeyPresence::kExpected)};
}

Filter make_date_filter(const std::string& name, Comparison comparison, std::int32_t day) {
  ValueWriter out;
  out.write_container(Type::kList, [&] { out.write_date(day); });
  return {Condition(name, comparison, Value(out.bytes()), KeyPresence::kExpected)};
}

Sum::Clause make_category_clause(std::string_view labels, std::size_t widen) {
  ValueWriter out;
  out.write_string(labels);
  return {0.5, Category{out.bytes(), std::nullopt, widen}};
}

std::vector<ReadOperation> make_read_operations() {
  static constexpr std::int64_t kIds[] = {3, 64, 149, 4000, -1};
  static const std::vector<std::uint8_t> mask(130, 1);
  std::mt19937 random(1);
  const Sum::Clause text{1, Match{"w0 the w1s w3 w9 w40 w100 unknown", std::nullopt}};
  const Query match{Sum{{text}}};
  // A query with few terms and a small k uses a different algorithm from one with many.
  const Query short_match{Sum{{{1, Match{"w1 w70", std::vector<std::string>{"title", "body"}}}}}};
  const Query title{Sum{{{1, Match{"w0 w2 w17", std::vector<std::string>{"title"}}}}}};
  const Query near{Near{make_vector(random), std::nullopt, {}}};
  const Query exact_near{Near{make_vector(random), std::nullopt, {.min_score = 0.5F, .exact = true}}};
  const Query category_query{Sum{{make_category_clause("c0/c1/c2", 9)}}};
  const Filter price_filter = make_int_filter("price", Comparison::kLess, 1, 300);
  const Filter selective_filter{
      BooleanFilter{BooleanOperator::kAny,
                    {make_int_filter("price", Comparison::kIn, 12, 7),
                     make_date_filter("stock.since", Comparison::kGreaterEqual, 28), Filter{IdList{kIds}}}}};
  const Filter tag_filter{
      BooleanFilter{BooleanOperator::kNone, {make_int_filter("tags", Comparison::kContains, 1, 2)}}};
  const Filter category_filter{Sum{{make_category_clause("c1/c0", 0)}}};
  const Sum::Clause phrase{1, Phrase{"w0 the w1", std::nullopt, 2}};
  const Sum::Clause fuzzy_prefix{
      1, Match{.text = "w0 w101 w1", .require = 3, .fuzzy = Fuzziness::kAlways, .prefix = true}};
  return {read_documents,
          run_spelling_and_synonyms,
          make_search_operation(Query{Sum{{phrase}}}, price_filter, 2),
          make_search_operation(Query{Sum{{{1, Match{.text = "w3 w", .prefix = true}}}}}, {}, 1),
          make_search_operation(Query{Sum{{{1, Match{.text = "w0 w1 w20", .require = 3}}}}}, tag_filter, 2),
          make_search_operation(Query{Like{{make_vector(random)}, {make_vector(random)}, {std::int64_t{3}}}},
                                {}, 3),
          make_presentation_operation(Query{Sum{{fuzzy_prefix, phrase, make_category_clause("c1", 0)}}}),
          make_search_operation(match, {}, 2),
          make_search_operation(short_match, {}, 1),
          make_search_operation(short_match, price_filter, 1),
          make_search_operation(match, price_filter, 4),
          make_search_operation(match, Filter{IdMask{mask}}, 200),
          make_search_operation(title, tag_filter, 3),
          make_search_operation(title, make_int_filter("tags", Comparison::kIn, 12, 3), 3),
          make_search_operation(title, make_int_filter("tags", Comparison::kGreater, 1, 4), 3),
          make_search_operation(title, {}, 3, {{"tags", SortDirection::kDescending}}),
          make_search_operation(category_query, {}, 5),
          make_search_operation(Query{Sum{{text, make_category_clause("c1/c1", 1)}}}, category_filter, 5),
          make_search_operation(near, {}, 5),
          make_search_operation(near, price_filter, 5),
          make_search_operation(near, selective_filter, 5),
          make_search_operation(exact_near, category_filter, 5),
          make_search_operation(Query{Hybrid{{match, near, category_query}, {1, 2, 1}, Fusion::kBlend, 4}},
                                tag_filter, 20),
          make_search_operation(Query{Hybrid{{title, near}, {1, 1}, Fusion::kReciprocalRank, 10}}, {}, 5),
          make_search_operation(match, selective_filter, 5,
                                {{"price", SortDirection::kDescending}, {"stock.checked"}}),
          make_search_operation({}, Filter{Sum{{text}}}, 50)};
}

}  // namespace

std::shared_ptr<const Schema> make_catalog_schema() {
  ValueWriter out;
  out.write_container(Type::kDict, [&] {
    write_key(out, "id_field").write_string("id");
    write_key(out, "stores_documents").write_bool(true);
    write_key(out, "fields").write_container(Type::kDict, [&] {
      write_text_field(out, "title", 2, 0);
      write_text_field(out, "body", 1, 0);
      write_text_field(out, "brand", 1, 1);
      write_key(out, "category").write_container(Type::kDict, [&] {
        write_key(out, "kind").write_string("Taxonomy");
        write_key(out, "separator").write_string("/");
      });
      write_key(out, "vector").write_container(Type::kDict, [&] {
        write_key(out, "kind").write_string("Vector");
        write_key(out, "metric").write_string("cosine");
        write_key(out, "method").write_string("hnsw");
        write_key(out, "storage").write_string("float32");
      });
    });
  });
  return std::make_shared<const Schema>(out.bytes());
}

const Normalizer& get_catalog_normalizer() { return kNormalizer; }

Snapshot upsert_products(const Index& index, Snapshot draft, int first_product, int product_count,
                         int revision, SequencePolicy sequence_policy) {
  Batch batch(draft);
  const Field& vector = draft.schema->require(FieldKind::kVector, std::nullopt);
  std::string name;
  std::mt19937 random(first_product + 1000003U * revision);
  for (int product_number = first_product; product_number < first_product + product_count; ++product_number) {
    if (product_number % 100 != 9) batch.add_vector(vector, make_vector(random));
    batch.add_document(make_product(random));
    batch.end_row(make_id(product_number, name));
  }
  ExecutionContext context(2);
  return merge_segments(index, index.upsert(std::move(draft), batch, sequence_policy, kNormalizer, context),
                        MergeGoal::kTiered);
}

Snapshot remove_products(Snapshot draft, int first_product, int product_count) {
  std::vector<Hit> hits;
  std::string name;
  for (int product_number = first_product; product_number < first_product + product_count; ++product_number) {
    if (const std::optional<Hit> hit = draft.find(make_id(product_number, name))) hits.push_back(*hit);
  }
  draft.remove(hits);
  return draft;
}

Snapshot merge_segments(const Index& index, Snapshot draft, MergeGoal goal) {
  ExecutionContext context(2);
  return index.merge(std::move(draft), goal, context);
}

void commit_change(Index& index, const std::function<Snapshot(Snapshot)>& change) {
  try {
    index.commit(change(*index.head()));
  } catch (...) {
    index.delete_unreferenced_files();
    throw;
  }
  index.delete_unreferenced_files();
}

const std::vector<ReadOperation>& get_read_operations() {
  static const std::vector<ReadOperation> operations = make_read_operations();
  return operations;
}

std::string run_read_operations(const Snapshot& snapshot) {
  std::string results;
  for (const ReadOperation& operation : get_read_operations()) operation(snapshot, results);
  return results;
}

}  // namespace corymb::testing
