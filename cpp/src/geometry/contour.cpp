#include "geometry/contour.hpp"

#include <algorithm>

#include "geometry/morphology.hpp"

namespace sparsetomo {
namespace {

double compute_cross(Complex a, Complex b) { return a.real() * b.imag() - a.imag() * b.real(); }

Eigen::VectorXd compute_edge_lengths(const Contour& contour) {
  return (rotate_rows(contour, 1) - contour).cwiseAbs2().cwiseSqrt();
}

/// Removes the ripple of a staircase by a filter that passes the low harmonics and keeps each
/// vertex within its pixels, and then moves the vertices along their normals to restore `area`.
Contour smooth_staircase(const Contour& staircase, double pixel, double area) {
  constexpr double kMaxPassCount = 100, kMaxShiftInPixels = 0.4;
  const int pass_count = std::min(kMaxPassCount, std::pow(staircase.size() / 16.0, 3));
  Contour contour = staircase;
  const auto compute_ripple = [](const Contour& points) -> Contour {
    return 0.5 * points - 0.25 * (rotate_rows(points, 1) + rotate_rows(points, -1));
  };
  for (int pass = 0; pass < pass_count; ++pass) {
    const Eigen::ArrayXcd shift = contour - compute_ripple(compute_ripple(contour)) - staircase;
    const Eigen::ArrayXd excess = shift.abs2().sqrt() / (kMaxShiftInPixels * pixel);
    contour = staircase.array() + shift * excess.max(1.0).inverse();
  }
  contour = resample_contour(contour, 2 * contour.size());
  return contour +
         (area - compute_area(contour)) / compute_perimeter(contour) * compute_normals(contour);
}

}  // namespace

Contour make_circle(Complex center, double radius, Index vertex_count) {
  return Contour::NullaryExpr(vertex_count, [&](Index i) {
    return center + std::polar(radius, 2 * kPi * i / vertex_count);
  });
}

double compute_perimeter(const Contour& contour) { return compute_edge_lengths(contour).sum(); }

double compute_area(const Contour& contour) {
  return 0.5 * contour.dot(rotate_rows(contour, 1)).imag();
}

Eigen::VectorXcd compute_normals(const Contour& contour) {
  return (rotate_rows(contour, 1) - rotate_rows(contour, -1)).unaryExpr([](Complex chord) {
    return Complex(chord.imag(), -chord.real()) / std::sqrt(std::norm(chord) + 1e-300);
  });
}

Contour resample_contour(const Contour& contour, Index vertex_count) {
  const Index count = contour.size();
  const Eigen::VectorXd lengths = compute_edge_lengths(contour);
  const double step = lengths.sum() / vertex_count;
  Contour result(vertex_count);
  double start = 0;
  for (Index i = 0, edge = 0; i < vertex_count; ++i) {
    while (edge + 1 < count && start + lengths[edge] <= i * step) start += lengths[edge++];
    const double t = (i * step - start) / lengths[edge];
    const Complex before = contour[(edge + count - 1) % count], a = contour[edge],
                  b = contour[(edge + 1) % count], after = contour[(edge + 2) % count];
    result[i] =
        a + t * (b - a) +
        t * (t - 1) / 6 * ((2 - t) * (before - 2.0 * a + b) + (1 + t) * (a - 2.0 * b + after));
  }
  return result;
}

bool contains_point(const Contour& contour, Complex point) {
  bool is_inside = false;
  Complex a = contour[contour.size() - 1] - point;
  for (const Complex vertex : contour) {
    const Complex b = vertex - point;
    if ((a.imag() > 0) != (b.imag() > 0) && (compute_cross(a, b) > 0) == (b.imag() > 0))
      is_inside = !is_inside;
    a = b;
  }
  return is_inside;
}

bool has_self_intersection(const Contour& contour) {
  const Contour edges = rotate_rows(contour, 1) - contour;
  const auto is_straddled = [&](Index line, Index edge) {
    const double side = compute_cross(edges[line], contour[edge] - contour[line]);
    return side * (side + compute_cross(edges[line], edges[edge])) < 0;
  };
  for (Index i = 0; i < contour.size(); ++i) {
    for (Index j = i + 2; j < contour.size() - (i == 0); ++j) {
      if (is_straddled(i, j) && is_straddled(j, i)) return true;
    }
  }
  return false;
}

bool are_overlapping(const Contour& a, const Contour& b) {
  const auto has_vertex_inside = [](const Contour& vertices, const Contour& outer) {
    const Complex center = outer.mean();
    const double squared_radius = (outer.array() - center).abs2().maxCoeff();
    return std::ranges::any_of(vertices, [&](Complex vertex) {
      return std::norm(vertex - center) < squared_radius && contains_point(outer, vertex);
    });
  };
  return has_vertex_inside(a, b) || has_vertex_inside(b, a);
}

// Follows the edges between set and unset pixels, with the set pixel on the left.
std::vector<Contour> trace_contours(const PixelMask& mask, const Grid& grid) {
  const PixelMask filled = fill_holes(mask, grid);
  const auto get_index = [&](Complex pixel) {
    return Index(pixel.imag() * grid.nx + pixel.real());
  };
  const auto is_set = [&](Complex pixel) {
    return pixel.real() >= 0 && pixel.real() < grid.nx && pixel.imag() >= 0 &&
           pixel.imag() < grid.ny && filled[get_index(pixel)];
  };
  const Complex origin = to_complex(grid.position(0, 0)), down(0, -1), left_turn(0, 1);
  PixelMask is_lower_edge_visited = PixelMask::Zero(grid.size());
  std::vector<Contour> contours;
  for (const Index index : list_pixels(filled)) {
    const Complex first(index % grid.nx, index / grid.nx);
    if (is_set(first + down) || is_lower_edge_visited[index]) continue;
    std::vector<Complex> midpoints;
    Complex pixel = first, outward = down;
    double pixel_count = 0;
    do {
      if (outward == down) is_lower_edge_visited[get_index(pixel)] = true;
      const Complex midpoint = pixel + 0.5 * outward, forward = left_turn * outward;
      midpoints.push_back(origin + grid.pixel * midpoint);
      pixel_count += midpoint.real() * outward.real();
      if (is_set(pixel + forward + outward)) {
        pixel += forward + outward;
        outward = -forward;
      } else if (is_set(pixel + forward)) {
        pixel += forward;
      } else {
        outward = forward;
      }
    } while (pixel != first || outward != down);
    contours.push_back(smooth_staircase(Contour::Map(midpoints.data(), midpoints.size()),
                                        grid.pixel, pixel_count * grid.pixel * grid.pixel));
  }
  return contours;
}

PixelMask rasterize_contours(std::span<const Contour> contours, const Grid& grid) {
  const Eigen::ArrayXcd centers = Eigen::ArrayXcd::NullaryExpr(
      grid.size(), [&](Index pixel) { return to_complex(get_position(grid, pixel)); });
  PixelMask mask = PixelMask::Zero(grid.size());
  for (const Contour& contour : contours) {
    const Complex center = contour.mean();
    const double squared_radius = (contour.array() - center).abs2().maxCoeff();
    PixelMask inside = centers.unaryExpr([&](Complex point) {
      return std::norm(point - center) < squared_radius && contains_point(contour, point);
    });
    if (!inside.any()) {
      Index nearest = 0;
      (centers - center).abs2().minCoeff(&nearest);
      inside[nearest] = true;
    }
    mask = mask || inside;
  }
  return mask && compute_region_mask(grid);
}

}  // namespace sparsetomo
