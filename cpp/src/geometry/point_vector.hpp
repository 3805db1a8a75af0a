#pragma once

#include <Eigen/Core>

#include "sparsetomo/setup.hpp"

namespace sparsetomo {

inline Eigen::Vector3d to_vector(Point point) { return {point.x, point.y, point.z}; }
inline Point to_point(const Eigen::Vector3d& vector) { return {vector[0], vector[1], vector[2]}; }

}  // namespace sparsetomo
