#pragma once

#include "inverse/problem.hpp"

namespace sparsetomo {

/// The first is the default.
const std::vector<Method>& get_registered_methods();

/// The method that the option "method" names, or else the default.
const Method& find_method(const Options& options);

}  // namespace sparsetomo
