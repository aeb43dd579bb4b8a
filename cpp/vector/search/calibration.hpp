#pragma once

#include "runtime/execution_context.hpp"
#include "vector/search/ann_index.hpp"

namespace corymb::vec {

/// Checks the stopping rules on `index`, which may differ from all data on which they were trained. It sets
/// `index.calibration.exponent` to the smallest tested value at which generated queries reach a recall of
/// 0.95, against exact ground truth.
///
/// Stored vectors are unrealistically easy queries, even with added noise. The queries are therefore of three
/// other kinds: a mixture of two stored vectors, which has neighbors in two distant regions; a mixture of
/// many, which is far from every stored vector; and a stored vector that is displaced within its cluster.
void calibrate_index(const VectorStore& store, AnnIndex& index, Method method, ExecutionContext& context);

}  // namespace corymb::vec
