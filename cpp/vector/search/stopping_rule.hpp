#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>

#include "vector/store/keys.hpp"

namespace corymb::vec {

/// Measurements of a search in progress, which are all positive and independent of the scale of the data.
/// `GraphSearch` and `ListProbe` each define their own.
using SearchFeatures = std::array<float, 16>;

/// Predicts the fraction of the top k that a search would miss if it stopped now. It is a neural network with
/// one hidden layer, whose inputs are the logarithms of the features. The idea is that of learned early
/// termination (Li et al., 2020), but one model serves all data, so an index trains nothing.
///
/// The prediction is conservative: the weights minimize the search cost under the constraint that every
/// training set reaches the requested recall. Run tools/stopping_rule/train.py again after any change to the
/// features, the order of the search or the graph's construction.
struct MissRateModel {
  static constexpr std::size_t kHiddenCount = 32;
  using HiddenValues = std::array<float, kHiddenCount>;

  /// Returns the base-2 logarithm of the miss rate.
  float predict_log_miss_rate(const SearchFeatures& features) const;

  /// Each input is clamped to the range that it had in training.
  SearchFeatures min_inputs;
  SearchFeatures max_inputs;
  std::array<HiddenValues, std::tuple_size_v<SearchFeatures>> hidden_weights;
  HiddenValues hidden_biases;
  HiddenValues output_weights;
  float output_bias;
};

/// Adapts the stopping rules to one segment.
struct StoppingCalibration {
  /// Returns the prediction at which a search for `log_miss_rate` may stop.
  float get_threshold(float log_miss_rate) const {
    return std::min(exponent * log_miss_rate, max_log_miss_rate);
  }

  float exponent = 1;
  float max_log_miss_rate = 0;
};

extern const MissRateModel kGraphMissRateModel;
extern const MissRateModel kProbeMissRateModel;

/// Replaces the stopping rule while training data is recorded. It receives the features and the nodes that
/// were scanned since its last call, and returns whether to stop.
using SearchObserver = std::function<bool(const SearchFeatures&, Ids)>;

}  // namespace corymb::vec
