// Indexes three products, and ranks them by keywords, category and vector together.

#include <corymb/index.hpp>
#include <iostream>

namespace cb = corymb::api;

cb::Document product(const char* id, const char* title, const char* category, std::vector<float> vector,
                     int price) {
  return {{"id", id}, {"title", title}, {"category", category}, {"vector", vector}, {"price", price}};
}

int main() try {
  cb::Index index({{"title", cb::Text{}}, {"category", cb::Taxonomy{}}, {"vector", cb::Vector{}}},
                  {.path = "shop.corymb"});
  index.upsert({product("h1", "Oak rocking horse", "Kids / Play / Horses", {1, 0}, 89),
                product("b1", "Oak building blocks", "Kids / Play / Blocks", {3, 1}, 25),
                product("t1", "Oak table", "Home / Tables", {2, 1}, 60)});

  const cb::Category horses("Kids / Play / Horses", {.widen = 1});
  const cb::Hybrid query{"oak horse", cb::Near({1, 0}), horses};
  for (const cb::Hit& hit : index.search(query, {.where = horses & (cb::F("price") < 100)})) {
    std::cout << hit.id().string() << ": " << hit.document().at("title").string() << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
