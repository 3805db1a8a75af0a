// The extended Born approximation (Habashy, Groom and Spies 1993). G_D is largest between close
// pixels, so the field in G_D (chi E) may be taken for the local one:
//   E = E^i / (1 - G_D chi),   E^s = G_S diag(chi) E.
// It holds for a strong object that is small against the wavelength.
#include "inverse/strategy/regularized_inversion.hpp"

namespace sparsetomo {

Method make_extended_born_method() {
  return {{"extended-born", "The extended Born approximation, for small dense objects.",
           make_regularized_options()},
          [](const Problem& problem) {
            return solve_regularized(problem, configure_tikhonov(problem, "extended-born",
                                                                 Approximation::extended_born));
          },
          true};
}

}  // namespace sparsetomo
