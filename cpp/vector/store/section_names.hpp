#pragma once

#include <string_view>

/// The section names of a vector field. They are part of the file format (docs/format-vectors.md), so the
/// strings must not change.
namespace corymb::vec::section_names {

// VectorStore. Panels also use `kValues`, under their prefix.
inline constexpr std::string_view kDocs = "docs";
inline constexpr std::string_view kValues = "values";
inline constexpr std::string_view kScales = "scales";

// MetricTransform, Quantizer and Panels.
inline constexpr std::string_view kUnitNorm = "unit";
inline constexpr std::string_view kCenter = "centre";
inline constexpr std::string_view kQuantizerHeader = "shape";
inline constexpr std::string_view kCentroidsPrefix = "anchor";
inline constexpr std::string_view kProjectedCentroidsPrefix = "projected_anchor";
inline constexpr std::string_view kBasisPrefix = "basis";
inline constexpr std::string_view kPanelFactors = "terms";

// NodeMap and AnnIndex.
inline constexpr std::string_view kNodeToRow = "rows";
inline constexpr std::string_view kRowToNode = "nodes";
inline constexpr std::string_view kNextDuplicates = "copies";
inline constexpr std::string_view kListStarts = "lists";
inline constexpr std::string_view kCoarseCodes = "coarse";
inline constexpr std::string_view kFineCodes = "fine";
inline constexpr std::string_view kWeights = "weights";
inline constexpr std::string_view kStoppingCalibration = "stopping";

// Graph and VantagePointTree. The edges of an upper layer have the layer number as a suffix.
inline constexpr std::string_view kEdges = "links";
inline constexpr std::string_view kVantagePoints = "vantages";
inline constexpr std::string_view kRadii = "radii";
inline constexpr std::string_view kLeafEntryPoints = "seeds";

// KdTree.
inline constexpr std::string_view kBoxes = "boxes";

}  // namespace corymb::vec::section_names
