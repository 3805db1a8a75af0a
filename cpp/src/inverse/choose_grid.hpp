#pragma once

#include "sparsetomo/reconstruct.hpp"

namespace sparsetomo {

/// The whole region that `choose_grid` searches.
Grid choose_widest_grid(const Measurement& data);

}  // namespace sparsetomo
