#include "physics/metal/conductors.hpp"

#include <algorithm>

#include "geometry/morphology.hpp"
#include "physics/constants.hpp"
#include "physics/metal/boundary_model.hpp"
#include "runtime/require.hpp"

namespace sparsetomo {
namespace {

constexpr double kWallTolerance = 1e-5;

/// Nodes follow the finest detail where that takes few of them, and always resolve the wavelength
/// and the conductor's thickness.
std::vector<Body> mesh_conductors(const Conductors& conductors, double wavelength) {
  constexpr double kNodesPerWavelength = 12, kMinNodeCount = 8, kMaxDetailNodeCount = 96;
  std::vector<Body> bodies;
  double total_count = 0;
  for (const Contour& outline : conductors.outlines) {
    const double perimeter = compute_perimeter(outline);
    const double thickness = 2 * compute_area(outline) / perimeter;
    const double count = std::max(
        {kMinNodeCount, kNodesPerWavelength * perimeter / wavelength, perimeter / thickness,
         std::min(perimeter / conductors.resolution, kMaxDetailNodeCount)});
    bodies.push_back({outline, Index(std::ceil(count))});
    total_count += count;
  }
  constexpr double kMaxTotalCount = 6000;
  require(total_count <= kMaxTotalCount, "metal needs ", std::lround(total_count),
          " boundary nodes, above the limit of ", kMaxTotalCount,
          ": its outlines are too long or too many");
  require_memory(6 * sizeof(Complex32) * total_count * total_count, "the outlines of this metal");
  return bodies;
}

/// A disc that holds all outlines, with pixels of the finest detail.
Grid make_bounding_grid(const Conductors& conductors) {
  double radius = conductors.resolution;
  for (const Contour& outline : conductors.outlines)
    radius = std::max(radius, std::sqrt(outline.cwiseAbs2().maxCoeff()));
  return Grid::disc(std::ceil(2 * radius / conductors.resolution), radius);
}

}  // namespace

bool Conductors::operator==(const Conductors& other) const {
  return resolution == other.resolution &&
         std::ranges::equal(outlines, other.outlines, [](const Contour& a, const Contour& b) {
           return a.size() == b.size() && a == b;
         });
}

Eigen::MatrixXcf Conductors::compute_scattered_field(const Setup& setup, Index frequency) const {
  const BoundaryModel model(setup, frequency, make_bounding_grid(*this), kWallTolerance);
  return BoundarySolution(model, mesh_conductors(*this, compute_wavelength(setup, frequency)))
      .get_scattered_field();
}

void Conductors::add_response(const Setup& setup, Index frequency, const Grid& grid,
                              StructureResponse& response) const {
  if (is_empty()) return;
  // The grid's fields hold no finer detail than its pixels, and each node costs one mode.
  const auto bodies = mesh_conductors({outlines, std::max(resolution, grid.pixel)},
                                      compute_wavelength(setup, frequency));
  Index node_count = 0;
  for (const Body& body : bodies) node_count += body.node_count;
  require_memory(FieldArray::compute_bytes(2 * grid.size(), node_count), "this metal on this grid");
  const BoundaryModel model(setup, frequency, grid, kWallTolerance);
  BoundarySolution(model, bodies).add_response(grid, response);
}

PixelMask read_metal_mask(const Maps& maps, const Grid& grid) {
  return Eigen::ArrayX<std::uint8_t>::Map(maps.metal.values.data(), grid.size()) != 0 &&
         compute_region_mask(grid);
}

Conductors trace_conductors(const Maps& maps, const Grid& grid) {
  if (maps.metal.empty() || grid.get_rank() == 3) return {};
  return {trace_contours(read_metal_mask(maps, grid), grid), grid.pixel};
}

Image replace_shielded_values(Image values, const Maps& maps, const Grid& grid) {
  if (maps.metal.empty()) return values;
  const PixelMask is_shielded = fill_holes(read_metal_mask(maps, grid), grid);
  const auto sum_outside = [&](const Eigen::ArrayXf& part) {
    return apply_box_filter(is_shielded.select(0, part), grid, 1);
  };
  const Eigen::ArrayXf coverage = sum_outside(Eigen::ArrayXf::Ones(grid.size())).max(1e-3f);
  values.real() = is_shielded.select(sum_outside(values.real()) / coverage, values.real());
  values.imag() = is_shielded.select(sum_outside(values.imag()) / coverage, values.imag());
  return values;
}

}  // namespace sparsetomo
