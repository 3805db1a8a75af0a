#include "inverse/strategy/metal_restarts.hpp"

namespace sparsetomo {

OutlineScene split_body(const OutlineBody& body, int count) {
  constexpr double kRadiusFraction = 0.4;
  const Complex center = body.outline.mean();
  const Eigen::ArrayXcd offsets = body.outline.array() - center;
  Eigen::ArrayXcd powers = offsets;
  for (int i = 1; i < count; ++i) powers *= offsets;
  const double max_radius = std::sqrt(compute_area(body.outline) / (count * kPi));
  OutlineScene discs;
  for (int i = 0; i < count; ++i) {
    const Complex axis = std::polar(1.0, (std::arg(powers.sum()) + 2 * kPi * i) / count);
    Index tip = 0;
    const double length = (offsets * std::conj(axis)).real().maxCoeff(&tip);
    const double radius = std::min(kRadiusFraction * length, max_radius);
    discs.push_back({make_circle(body.outline[tip] - radius * axis, radius, 32), body.value});
  }
  return discs;
}

std::optional<Contour> deepen_cavity(const Contour& outline, double depth) {
  constexpr double kMinAreaFraction = 0.03;
  constexpr Index kTipVertexCount = 4;
  const Index count = outline.size();
  // The chord that cuts off the most area outside the body is the mouth.
  double max_area = kMinAreaFraction * compute_area(outline);
  Contour wall;
  for (Index first = 0; first < count; ++first) {
    const Contour offsets = rotate_rows(outline, first).array() - outline[first];
    double area = 0;
    for (Index last = 2; last < 2 * count / 3; ++last) {
      area += 0.5 * (offsets[last - 1] * std::conj(offsets[last])).imag();
      if (area <= max_area) continue;
      max_area = area;
      wall = rotate_rows(outline, (first + last) % count).head(count - last + 1);
    }
  }
  if (wall.size() == 0) return {};
  const Complex start = wall[0], end = wall[wall.size() - 1], mouth = 0.5 * (start + end);
  const auto make_tip = [&](Complex corner) -> Contour {
    const Eigen::ArrayXd scales = Eigen::ArrayXd::LinSpaced(kTipVertexCount + 2, 1, depth);
    return mouth + (corner - mouth) * scales.segment(1, kTipVertexCount);
  };
  Contour hollow(2 * (wall.size() + kTipVertexCount));
  hollow << wall, make_tip(end), mouth + depth * (wall.reverse().array() - mouth),
      make_tip(start).reverse();
  return resample_contour(hollow, 2 * hollow.size());
}

}  // namespace sparsetomo
