// The Born approximation takes the incident field for the total field:
//   E^s = G_S diag(chi) E^i,
// which is solved for chi with Tikhonov's regularizer. It holds while the object delays a wave by
// well under a radian.
#include "inverse/strategy/regularized_inversion.hpp"

namespace sparsetomo {

Method make_born_method() {
  return {{"born", "The Born approximation, for weak scatterers.", make_regularized_options()},
          [](const Problem& problem) {
            return solve_regularized(problem,
                                     configure_tikhonov(problem, "born", Approximation::born));
          },
          true};
}

}  // namespace sparsetomo
