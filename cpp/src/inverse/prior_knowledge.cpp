#include "inverse/prior_knowledge.hpp"

#include <algorithm>
#include <set>

#include "geometry/resampler.hpp"
#include "runtime/require.hpp"

namespace sparsetomo {
namespace {

void check_bounds(std::string_view name, double lower, double upper,
                  std::span<const double> background_values, Index frequency) {
  const double background = background_values[background_values.size() > 1 ? frequency : 0];
  require(lower <= upper, "bounds: min_", name, " ", lower, " exceeds max_", name, " ", upper);
  require(lower <= background && background <= upper, "bounds on ", name, " (", lower, " to ",
          upper, ") exclude the background's ", background,
          "; they apply to every pixel, including those of the matching medium");
}

void check_regions(const Regions& regions, const Grid& grid) {
  const Grid& own = regions.grid;
  check(own);
  require(own.get_rank() == grid.get_rank(), "regions has rank ", own.get_rank(),
          ", expected the grid's ", grid.get_rank());
  require(regions.labels.rows == own.get_row_count() && regions.labels.cols == own.nx &&
              std::ssize(regions.labels.values) == own.size(),
          "regions.labels has ", regions.labels.rows, " x ", regions.labels.cols,
          " entries, expected ", own.get_row_count(), " x ", own.nx, " for regions.grid");
  constexpr Index kMaxLabelCount = 256;
  const std::vector<int>& labels = regions.labels.values;
  const Index label_count = std::set(labels.begin(), labels.end()).size();
  require(label_count <= kMaxLabelCount, "regions has ", label_count, " labels, expected at most ",
          kMaxLabelCount, ": give a segmentation, not image intensities");
  const Image coverage = average_onto(Image::Ones(own.size()), own, grid);
  require(compute_region_mask(grid).select(coverage.real().array(), 1).minCoeff() > 0.99f,
          "regions.grid does not cover the imaging domain");
}

}  // namespace

std::vector<OptionInfo> make_bound_options() {
  const auto make_option = [](std::string name, std::string help, double minimum) {
    return OptionInfo{std::move(name), OptionType::number, {}, std::move(help), minimum};
  };
  return {make_option("min_permittivity", "Lower bound on the relative permittivity.", 1),
          make_option("max_permittivity", "Upper bound on the relative permittivity.", 1),
          make_option("min_conductivity", "Lower bound on the conductivity, in S/m.", 0),
          make_option("max_conductivity", "Upper bound on the conductivity, in S/m.", 0)};
}

MapBounds get_map_bounds(const Settings& settings) {
  return {{settings.get_or("min_permittivity", 1.0), settings.get_or("min_conductivity", 0.0)},
          {settings.get_or<double>("max_permittivity", INFINITY),
           settings.get_or<double>("max_conductivity", INFINITY)}};
}

void clamp_maps(const MapBounds& bounds, Maps& maps) {
  for (double& value : maps.permittivity.values)
    value = std::clamp(value, bounds.lower.real(), bounds.upper.real());
  for (double& value : maps.conductivity.values)
    value = std::clamp(value, bounds.lower.imag(), bounds.upper.imag());
}

OptionInfo make_regions_option() {
  return {"regions", OptionType::regions, {}, "Integer labels of a segmentation from CT or MRI."};
}

OptionInfo make_hard_regions_option() {
  return {"hard_regions", OptionType::flag, false,
          "Whether each label of the regions has exactly one permittivity and conductivity."};
}

OptionInfo make_denoiser_option() {
  return {"denoiser", OptionType::denoiser, {}, "A function to use as a plug-and-play prior."};
}

void check_prior_knowledge(const Settings& settings, const Setup& setup, const Grid& grid) {
  const auto [lower, upper] = get_map_bounds(settings);
  const Index lowest = std::ranges::min_element(setup.frequencies) - setup.frequencies.begin();
  check_bounds("permittivity", lower.real(), upper.real(), setup.background.permittivity, lowest);
  check_bounds("conductivity", lower.imag(), upper.imag(), setup.background.conductivity, lowest);
  const auto* regions = settings.find<Regions>("regions");
  if (regions) check_regions(*regions, grid);
  require(regions || !settings.get_or("hard_regions", false), "hard_regions requires regions");
  require(!regions || !settings.find<Denoiser>("denoiser"),
          "regions and denoiser cannot be combined: each replaces the default prior");
}

}  // namespace sparsetomo
