// Searches an index with string ids, such as one that Python wrote, for each line of the standard input.

#include <corymb/index.hpp>
#include <iostream>

namespace cb = corymb::api;

int main(int argc, char** argv) try {
  if (argc != 2) throw cb::ValueError("usage: search INDEX < QUERIES");
  const cb::Index index = cb::Index::open(argv[1]);
  std::cout.precision(9);
  for (std::string query; std::getline(std::cin, query);) {
    for (const cb::Hit& hit : index.search(query, {.k = 10})) {
      std::cout << query << '\t' << hit.id().string() << '\t' << hit.score() << '\n';
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
