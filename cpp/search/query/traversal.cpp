#include "search/query/traversal.hpp"

#include <algorithm>

namespace corymb {
namespace {

/// Returns whether the terms of `clause` depend on the indexed words, one of which may exist in only one
/// shard.
bool expands_spellings(const Sum::Clause& clause) {
  return std::visit(Overloaded{[](const Match&) { return true; }, [](const Phrase&) { return true; },
                               [](const Terms&) { return false; }, [](const Category&) { return false; }},
                    clause.query);
}

/// Calls `visit_condition` for each Condition in `filter`, and `visit_sum` for each Sum.
template <class VisitCondition, class VisitSum>
void for_each_filter_leaf(const Filter& filter, const VisitCondition& visit_condition,
                          const VisitSum& visit_sum) {
  std::visit(Overloaded{visit_condition, visit_sum,
                        [&](const BooleanFilter& boolean) {
                          for (const Filter& operand : boolean.operands)
                            for_each_filter_leaf(operand, visit_condition, visit_sum);
                        },
                        [](const IdList&) {}, [](const IdMask&) {}},
             filter.node);
}

}  // namespace

std::span<const Query> get_subqueries(const Query& query) {
  using Subqueries = std::span<const Query>;
  return std::visit(
      Overloaded{[](const Sum&) { return Subqueries(); }, [](const Near&) { return Subqueries(); },
                 [](const Like&) { return Subqueries(); },
                 [](const Hybrid& hybrid) { return Subqueries(hybrid.subqueries); }},
      query.node);
}

std::vector<const Query*> list_leaf_queries(const Query& query) {
  if (get_subqueries(query).empty()) return {&query};
  std::vector<const Query*> leaves;
  for (const Query& subquery : get_subqueries(query))
    std::ranges::copy(list_leaf_queries(subquery), std::back_inserter(leaves));
  return leaves;
}

bool is_approximate(const Query& query, const Schema& schema) {
  const auto has_ann_index = [&](const std::optional<std::string>& field) {
    return schema.vectors[schema.require(FieldKind::kVector, field).slot].method != Method::kExact;
  };
  return std::visit(
      Overloaded{
          [](const Sum&) { return false; },
          [&](const Near& near) { return !near.limit && !near.options.exact && has_ann_index(near.field); },
          [&](const Like& like) { return has_ann_index(like.field); }, [](const Hybrid&) { return false; }},
      query.node);
}

std::vector<const Query*> list_limited_queries(const Query& query) {
  std::vector<const Query*> leaves = list_leaf_queries(query);
  std::erase_if(leaves, [](const Query* leaf) {
    const auto* near = std::get_if<Near>(&leaf->node);
    return near == nullptr || !near->limit;
  });
  return leaves;
}

void append_statistics_consumers(const Query& query, std::vector<const Sum*>& sums) {
  std::visit(Overloaded{[&](const Sum& sum) { sums.push_back(&sum); }, [](const Near&) {}, [](const Like&) {},
                        [](const Hybrid&) {}},
             query.node);
  for (const Query& subquery : get_subqueries(query)) append_statistics_consumers(subquery, sums);
}

void append_statistics_consumers(const Filter& filter, std::vector<const Sum*>& sums) {
  for_each_filter_leaf(
      filter, [](const Condition&) {},
      [&](const Sum& sum) {
        if (std::ranges::any_of(sum.clauses, expands_spellings)) sums.push_back(&sum);
      });
}

void append_filter_keys(const Filter& filter, std::vector<std::string>& keys) {
  for_each_filter_leaf(
      filter, [&](const Condition& condition) { keys.push_back(condition.name); }, [](const Sum&) {});
}

}  // namespace corymb
