// Tests the public C++ API.

#include <doctest/doctest.h>

#include <cmath>

#include "corymb/index.hpp"
#include "tests/support/exceptions.hpp"
#include "tests/support/temporary_directory.hpp"

namespace {

namespace cb = corymb::api;
using corymb::testing::TemporaryDirectory;
using corymb::testing::throws;

const cb::Fields kFields = {{"title", cb::Text{}}, {"category", cb::Taxonomy{}}, {"vector", cb::Vector{}}};

cb::Index make_index(const cb::CreateOptions& options = {}) {
  cb::Index index(kFields, options);
  index.upsert({
      {{"id", "a"},
       {"title", "Oak horse"},
       {"category", "Toys/Horses"},
       {"vector", std::vector{1.F, 0.F}},
       {"price", 9}},
      {{"id", "b"},
       {"title", "Oak blocks"},
       {"category", "Toys/Blocks"},
       {"vector", cb::List{3, 4}},
       {"price", 2.5}},
      {{"id", "c"}, {"title", "Pine table"}, {"category", "Home"}, {"tags", cb::List{"new", true}}},
  });
  return index;
}

std::string join_ids(const std::vector<cb::Hit>& hits) {
  std::string joined;
  for (const cb::Hit& hit : hits) joined += hit.id().string();
  return joined;
}

template <class Exception = cb::ValueError, class Call>
std::string get_error_message(const Call& call) {
  try {
    call();
  } catch (const Exception& error) {
    return error.what();
  }
  return {};
}

TEST_CASE("a query finds joined, split and partial spellings") {
  cb::Index index({{"title", cb::Text{.stopwords = {"it"}}}});
  index.upsert({{{"id", "a"}, {"title", "Wi-Fi OtterBox"}},
                {{"id", "b"}, {"title", "Blue Fox wifi"}},
                {{"id", "c"}, {"title", "IT"}}});
  REQUIRE(join_ids(index.search("wifi")) == "ba");
  REQUIRE(join_ids(index.search("otter")) == "a");
  REQUIRE(join_ids(index.search("bluefox")) == "b");
  REQUIRE(join_ids(index.search("it")) == "c");
}

TEST_CASE("search ranks by each query type") {
  const cb::Index index = make_index();
  REQUIRE(join_ids(index.search("OAK blocks")) == "ba");
  REQUIRE(join_ids(index.search("oak blocks", {.k = 1, .offset = 1})) == "a");
  REQUIRE(std::abs(index.search(cb::Match("pine", {"title"})).at(0).score() - std::log(1 + 2.5 / 1.5) / 2.2) <
          1e-6);
  REQUIRE(join_ids(index.search(cb::Category("toys / blocks"))) == "ba");
  REQUIRE(std::abs(index.search(cb::Near({0, 1}, {.exact = true})).at(0).score() - 0.8) < 1e-6);
  REQUIRE(join_ids(index.search(cb::Hybrid({"horse", cb::Near({0, 1})}, {1, 3}))) == "ba");
  REQUIRE(join_ids(index.search(cb::Hybrid({"horse", cb::Near({0, 1})}, {3, 1}))) == "ab");
  REQUIRE(join_ids(index.search(cb::Hybrid{"table", "pine"})) == "c");
}

TEST_CASE("filters restrict search and count") {
  const cb::Index index = make_index();
  const auto find_matching_ids = [&](const cb::Filter& filter) {
    const std::string matching_ids = join_ids(index.search("horse blocks table", {.where = filter}));
    REQUIRE(index.count(filter) == matching_ids.size());
    return matching_ids;
  };
  const cb::F price("price");
  REQUIRE(find_matching_ids(price < 9) == "b");
  REQUIRE(find_matching_ids(price <= 9) == "ab");
  REQUIRE(find_matching_ids(price > 2.5) == "a");
  REQUIRE(find_matching_ids(price >= 2.5) == "ab");
  REQUIRE(find_matching_ids(price == 9.0) == "a");
  REQUIRE(find_matching_ids(price != 9) == "bc");
  REQUIRE(find_matching_ids(price.isin({2.5, nullptr})) == "bc");
  REQUIRE(find_matching_ids(~~price.exists()) == "ab");
  REQUIRE(find_matching_ids(cb::F("tags").contains("new") | cb::Category("Toys/Horses")) == "ac");
  REQUIRE(find_matching_ids(cb::Category("Toys/Horses", {.widen = 1}) & cb::Match("oak") &
                            ~cb::Match("horse")) == "b");
}

TEST_CASE("Match field weights override the schema weights") {
  const auto build_index = [](float title_weight) {
    cb::Index index({{"title", cb::Text{.weight = title_weight}}, {"body", cb::Text{}}});
    index.upsert({{{"id", "a"}, {"title", "Pine table"}, {"body", "oak oak"}},
                  {{"id", "b"}, {"title", "Oak table"}, {"body", "pine legs"}}});
    return index;
  };
  const cb::Index index = build_index(1), reference = build_index(30);
  const auto get_score = [](const cb::Index& target, const cb::Match& match) {
    return target.search(match).at(0).score();
  };
  const cb::Match weighted("oak", {{"title", 30}, {"body", 1}});
  REQUIRE(join_ids(index.search("oak")) == "ab");
  REQUIRE(join_ids(index.search(weighted)) == "ba");
  REQUIRE(get_score(index, weighted) == get_score(reference, cb::Match("oak")));
  REQUIRE(get_score(index, cb::Match("oak", {{"title", 30}, "body"})) == get_score(index, weighted));
  REQUIRE(get_score(index, cb::Match("oak", {{"title", 30}})) ==
          get_score(reference, cb::Match("oak", {"title"})));
  REQUIRE(join_ids(index.search(cb::Match("oak", {"title", "body"}))) == "ab");
  REQUIRE(join_ids(index.search(cb::Match("oak", std::vector<std::string>{"body"}))) == "a");
  for (const double weight : {0.0, -1.0, 1e7, double{NAN}}) {
    REQUIRE(get_error_message([&] {
              index.search(cb::Match("oak", {{"title", weight}}));
            }).starts_with("the weight of field 'title' must be between"));
  }
  REQUIRE(throws<cb::ValueError>([] { cb::Match("oak", {{"title", 2}, {"title", 3}}); }));
  REQUIRE(throws<cb::ValueError>([] { cb::Match("oak", std::vector<std::string>()); }));
}

TEST_CASE("documents persist across open and save") {
  const TemporaryDirectory temp_directory, copy_directory;
  cb::Index writer = make_index({.path = temp_directory.path()});
  cb::Index reader = cb::Index::open(temp_directory.path());
  REQUIRE(throws<cb::IndexLockedError>([&] { cb::Index::open(temp_directory.path(), {.writable = true}); }));
  REQUIRE(throws<cb::ValueError>([&] { reader.optimize(); }));

  const cb::Hit hit = writer.search("blocks").at(0);
  REQUIRE(writer.remove({"b", "b", "unknown", 1}) == 1);
  writer.upsert({{{"id", 1}, {"stock", cb::Document{{"left", 4U}, {"sizes", std::vector{0.5F}}}}}});
  writer.optimize();
  REQUIRE(hit.document().at("vector").vector() == std::vector{3.F, 4.F});
  REQUIRE(reader.get("b"));
  reader.refresh();
  reader.save(copy_directory.path());

  const cb::Index saved = cb::Index::open(copy_directory.path());
  saved.verify();
  REQUIRE(saved.count() == 3);
  REQUIRE(!saved.get("b"));
  REQUIRE(!saved.get("1"));
  const cb::Document stock = saved.get(1).value().at("stock").document();
  REQUIRE(stock.at("left").integer() == 4);
  REQUIRE(stock.at("sizes").list().at(0).number() == 0.5);
  REQUIRE(saved.get("c").value().at("tags").list().at(1).boolean());
}

TEST_CASE("a missing Analyzer function throws ValueError") {
  const cb::Fields fields = {{"title", cb::Text{.language = "english", .stopwords = {"The"}}}};
  REQUIRE(get_error_message([&] { cb::Index{fields}; }) ==
          "field 'title': language 'english' requires Analyzer::stem");
  cb::Analyzer analyzer{.stem = [](auto, std::string_view word) { return std::string(word.substr(0, 4)); }};
  const std::vector<cb::Document> rows = {{{"id", "a"}, {"title", "the horses \xC3\x89"}}};
  REQUIRE(get_error_message([&] {
            cb::Index(fields, {.analyzer = analyzer}).upsert(rows);
          }).ends_with("Analyzer::fold"));

  analyzer.fold = [](auto) { return "\xC3\xA9"; };
  cb::Index index(fields, {.analyzer = analyzer});
  index.upsert(rows);
  REQUIRE(join_ids(index.search("horse")) == "a");
  REQUIRE(join_ids(index.search("\xC3\xA9")) == "a");
  REQUIRE(index.search("the horse").at(0).score() == index.search("horse").at(0).score());
}

TEST_CASE("invalid input throws and writes nothing") {
  cb::Index index = make_index();
  REQUIRE(get_error_message([&] {
            index.upsert({{{"id", "d"}}, {{"id", "e"}, {"vector", std::vector{1.F}}}});
          }) == "row 1 (id 'e'), field 'vector': expected 2 values, got 1. Nothing was written.");
  REQUIRE(get_error_message([&] {
            index.upsert({{{"title", "Oak"}}});
          }).starts_with("row 0, field 'id': the id is missing"));
  REQUIRE(get_error_message<cb::TypeError>([&] {
            index.upsert({{{"id", 7}, {"title", 1}}});
          }).starts_with("row 0 (id 7), field 'title'"));
  REQUIRE(throws<cb::TypeError>([&] { index.remove({"a", 1.5}); }));
  REQUIRE(index.count() == 3);

  for (const char* bytes : {"\xFF", "\xC3", "\xC0\x80", "\xE2\x82z", "\xED\xA0\x80", "\xF4\x90\x80\x80"}) {
    REQUIRE(throws<cb::ValueError>([&] { cb::Value{bytes}; }));
  }
  REQUIRE(cb::Value("\xF0\x9F\x90\xB4").string().size() == 4);
  REQUIRE(throws<cb::TypeError>([] { cb::Value("7").integer(); }));
  REQUIRE(throws<cb::ValueError>([] { cb::Value{UINT64_MAX}; }));
  REQUIRE(throws<cb::ValueError>([] { cb::Index({{"a", cb::Text{}}, {"a", cb::Vector{}}}); }));
  REQUIRE(throws<cb::ValueError>([] { cb::Hybrid({"a", "b"}, {1, NAN}); }));
  REQUIRE(throws<cb::ValueError>([] { cb::Near({1}, {.recall = 2}); }));
  REQUIRE(throws<cb::ValueError>([] { cb::Near({1}, {.recall = 0.5F, .exact = true}); }));
  REQUIRE(throws<cb::ValueError>([] {
    for (cb::Filter filter = cb::F("a").exists();;) filter = ~filter;
  }));
  REQUIRE(get_error_message([] {
            for (cb::Filter filter = cb::F("a") < 1;;) filter = filter | filter;
          }) ==
          "the number of conditions in a filter must be at most 10000, got 16384; isin takes any number of "
          "values");
  const cb::Hybrid large_hybrid(std::vector<cb::Query>(200, "a"), {});
  REQUIRE(get_error_message([&] {
            cb::Hybrid({large_hybrid, large_hybrid}, {});
          }).ends_with("must be at most 256, got 400"));
}

}  // namespace
