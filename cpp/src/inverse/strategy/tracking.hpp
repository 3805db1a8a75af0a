#pragma once

#include "inverse/strategy/irls_continuation.hpp"

namespace sparsetomo {

/// Follows a small change from the user's initial guess, such as the previous frame, by a few
/// iterations that keep its edges sharp. Nothing if there is no such guess, or if the residual then
/// asks for a feature that those iterations cannot add.
std::optional<InversionState> track_small_change(const Problem& problem,
                                                 const PatchDictionary& dictionary,
                                                 const Grid& grid, float weight);

}  // namespace sparsetomo
