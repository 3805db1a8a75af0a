// The options with which users state what they know of the object: bounds, regions and a denoiser.
#pragma once

#include "inverse/settings.hpp"

namespace sparsetomo {

/// Limits on the maps, with permittivity in the real parts and conductivity in the imaginary parts.
struct MapBounds {
  Complex lower, upper;
};

/// The options that every method takes.
std::vector<OptionInfo> make_bound_options();
MapBounds get_map_bounds(const Settings& settings);
/// Removes the violations that rounding to single precision leaves.
void clamp_maps(const MapBounds& bounds, Maps& maps);

OptionInfo make_regions_option();
OptionInfo make_hard_regions_option();
OptionInfo make_denoiser_option();

/// Refuses bounds that exclude the background, and regions that do not cover `grid`.
void check_prior_knowledge(const Settings& settings, const Setup& setup, const Grid& grid);

}  // namespace sparsetomo
