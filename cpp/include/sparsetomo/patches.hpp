#pragma once

#include <cstdint>
#include <span>

#include "sparsetomo/core.hpp"

namespace sparsetomo {

/// Learns a dictionary for the default method's option "dictionary" from example images, each at
/// least 6 x 6. Their offset and scale do not matter, but their pixels should be as large against
/// their objects as in the reconstructions to come. It learns `groups` groups of 6 x 6 atoms and
/// 0.4 times as many of 4 x 4, and returns one atom a column. Dictionaries placed side by side are
/// a dictionary too.
SPARSETOMO_API Matrix<float> learn_patch_dictionary(std::span<const Matrix<float>> images,
                                                    Index groups, std::uint64_t seed = 0,
                                                    const Hooks& hooks = {});

/// The same for 3-D scans, with atoms of 4 x 4 x 4 and 3 x 3 x 3 voxels. Volume i is a matrix of
/// shape (nz ny, nx), with nz = depths[i].
SPARSETOMO_API Matrix<float> learn_volume_dictionary(std::span<const Matrix<float>> volumes,
                                                     std::span<const Index> depths, Index groups,
                                                     std::uint64_t seed = 0,
                                                     const Hooks& hooks = {});

}  // namespace sparsetomo
