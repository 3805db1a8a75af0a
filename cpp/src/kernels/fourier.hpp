#pragma once

#include <Eigen/Core>
#include <array>
#include <vector>

#include "sparsetomo/core.hpp"

namespace sparsetomo {

/// Sizes along x, y and z. An array of this shape has x as its innermost axis.
using ArrayShape = std::array<Index, 3>;

/// The smallest even length, from `length` up, that transforms quickly.
Index find_fast_length(Index length);

/// The DFT of a periodic array, given and returned from 0 to half the period along each axis longer
/// than 1. It is even along every axis, or odd along the two that `first_axis` and `second_axis`
/// name if they differ. The inverse transform is the same, over the period's volume.
void transform_symmetric(std::vector<Complex>& values, const ArrayShape& shape, int first_axis,
                         int second_axis);

/// The squared moduli of the 2-D DFT.
Eigen::ArrayXXf compute_power_spectrum(Eigen::MatrixXcf values);

}  // namespace sparsetomo
