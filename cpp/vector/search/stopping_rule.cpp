#include "vector/search/stopping_rule.hpp"

#include <algorithm>

#include "vector/store/vector_math.hpp"

namespace corymb::vec {

float MissRateModel::predict_log_miss_rate(const SearchFeatures& features) const {
  SearchFeatures inputs;
  for (std::size_t i = 0; i < inputs.size(); ++i)
    inputs[i] = std::min(std::max(approximate_log2(features[i]), min_inputs[i]), max_inputs[i]);
  HiddenValues hidden = hidden_biases;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    for (std::size_t unit = 0; unit < kHiddenCount; ++unit)
      hidden[unit] += inputs[i] * hidden_weights[i][unit];
  }
  float output = output_bias;
  for (std::size_t unit = 0; unit < kHiddenCount; ++unit)
    output += std::max(hidden[unit], 0.0F) * output_weights[unit];
  return output;
}

#include "vector/search/miss_rate_models.inc"

}  // namespace corymb::vec
