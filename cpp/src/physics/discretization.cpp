// With e = 1 + chi, its neighbours e+ and e- along axis c, and S = e+ + e- + 2 e, let
//   slope q_c = 2 (e+ - e-) / S,   curvature t_c = 1 - 4 e / S,   saturation g = 1 / (1 + a q.q).
// The permittivity tensor is e (I + C), with
//   C_cc = -a g q_c^2 + b t_c^2 + w (1 - g),   C_cd = -a' g q_c q_d.
// With a' = a and b = w = 0 that is e / (1 + a q.q) along the edge's normal and e along the edge.
// The curvature term cancels the slope's beside an edge, in the pixels that it does not cross. All
// of it is holomorphic in e, so the Jacobian is complex linear.
#include "physics/discretization.hpp"

#include <array>

#include "geometry/finite_differences.hpp"
#include "kernels/row_weights.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {
namespace {

// a, a', b and w: a least-squares fit to the fields of TE cylinders and boxes with permittivities
// from 1/78 to 10 times the background's, on the image's grid and on coarser ones.
constexpr float kSlopeWeight = 0.395f, kCrossSlopeWeight = 0.21f, kCurvatureWeight = 0.81f,
                kIsotropicWeight = 0.106f;
// Band-limited resampling undershoots at an edge, and a negative permittivity would resonate.
constexpr float kMinUndershoot = 0.25f;
constexpr Index kPixelsPerTask = 512;

}  // namespace

template <class Visit>
void Discretization::visit_entries(Index begin, Index end, Visit&& visit) const {
  const int count = model_->get_component_count();
  for (int c = 0; c < count; ++c) {
    for (int d = c; d < count; ++d) {
      visit(Eigen::seqN(RowWeights::get_entry_index(c, d, count) * permittivity_.size() + begin,
                        end - begin),
            c, d, c == d ? -kSlopeWeight : -kCrossSlopeWeight);
    }
  }
}

Eigen::ArrayXcf Discretization::mask_clamped_pixels(Eigen::ArrayXcf change) const {
  change.real() = is_clamped_.select(0.f, change.real());
  return change;
}

Eigen::VectorXcf Discretization::update(const Eigen::VectorXcf& contrast) {
  Eigen::ArrayXcf chi = resampler_.apply(contrast);
  const int component_count = model_->get_component_count();
  if (component_count == 1) return chi;
  const float floor = kMinUndershoot * (1 + std::min(contrast.real().minCoeff(), 0.f)) - 1;
  is_clamped_ = chi.real() < floor;
  chi.real() = chi.real().max(floor);
  permittivity_ = chi + 1;
  saturation_.setOnes(chi.size());
  differences_.clear();
  for (const GridAxis axis : get_axes(model_->get_grid())) {
    const Eigen::ArrayXcf next = shift_pixels(chi, axis, 1), previous = shift_pixels(chi, axis, -1);
    const Eigen::ArrayXcf inverse_sum = (next + previous + 2 * chi + 4).inverse();
    differences_.push_back({axis, 2 * (next - previous) * inverse_sum,
                            (next + previous - 2 * chi) * inverse_sum, inverse_sum});
    saturation_ += kSlopeWeight * differences_.back().slope.square();
  }
  saturation_ = saturation_.inverse();

  correction_.resize(RowWeights::count_entries(component_count) * chi.size());
  Eigen::VectorXcf result(correction_.size());
  visit_entries(0, chi.size(), [&](auto entry, int c, int d, float weight) {
    Eigen::ArrayXcf correction =
        weight * saturation_ * differences_[c].slope * differences_[d].slope;
    if (c == d)
      correction += kCurvatureWeight * differences_[c].curvature.square() +
                    kIsotropicWeight * (1 - saturation_);
    correction_(entry) = correction;
    result(entry) = permittivity_ * correction + float(c == d) * chi;
  });
  return result;
}

Eigen::VectorXcf Discretization::apply_jacobian(const Eigen::VectorXcf& change) const {
  if (differences_.empty()) return model_->expand_pixels(resampler_.apply(change));
  const Eigen::ArrayXcf values = mask_clamped_pixels(resampler_.apply(change));
  std::vector<std::array<Eigen::ArrayXcf, 2>> neighbors;
  for (const auto& difference : differences_)
    neighbors.push_back(
        {shift_pixels(values, difference.axis, 1), shift_pixels(values, difference.axis, -1)});
  Eigen::VectorXcf result(correction_.size());
  parallel_ranges(values.size(), kPixelsPerTask, [&](Index begin, Index end) {
    const auto pixels = Eigen::seqN(begin, end - begin);
    const auto value = values(pixels);
    std::vector<Eigen::ArrayXcf> slopes, curvatures;
    Eigen::ArrayXcf log_saturation = Eigen::ArrayXcf::Zero(end - begin);
    for (Index c = 0; const auto& [axis, slope, curvature, inverse_sum] : differences_) {
      const auto& [next, previous] = neighbors[c++];
      const Eigen::ArrayXcf sum = next(pixels) + previous(pixels) + 2 * value;
      slopes.push_back((2 * (next(pixels) - previous(pixels)) - slope(pixels) * sum) *
                       inverse_sum(pixels));
      curvatures.push_back(((1 - curvature(pixels)) * sum - 4 * value) * inverse_sum(pixels));
      log_saturation -= 2 * kSlopeWeight * saturation_(pixels) * slope(pixels) * slopes.back();
    }
    const Eigen::ArrayXcf scale = permittivity_(pixels) * saturation_(pixels);
    visit_entries(begin, end, [&](auto entry, int c, int d, float weight) {
      const auto first = differences_[c].slope(pixels), second = differences_[d].slope(pixels);
      result(entry) =
          value * correction_(entry).array() +
          weight * scale * (first * (slopes[d] + second * log_saturation) + slopes[c] * second);
      if (c != d) return;
      result(entry).array() += value +
                               2 * kCurvatureWeight * permittivity_(pixels) *
                                   differences_[c].curvature(pixels) * curvatures[c] -
                               kIsotropicWeight * scale * log_saturation;
    });
  });
  return result;
}

// The conjugate of the transpose, whose steps are those of `apply_jacobian` in reverse.
Eigen::VectorXcf Discretization::apply_adjoint(const Eigen::VectorXcf& gradient) const {
  if (differences_.empty()) return resampler_.apply_adjoint(model_->sum_components(gradient));
  Eigen::ArrayXcf values = Eigen::ArrayXcf::Zero(permittivity_.size());
  std::vector<std::array<Eigen::ArrayXcf, 2>> neighbors(differences_.size(), {values, values});
  parallel_ranges(values.size(), kPixelsPerTask, [&](Index begin, Index end) {
    const auto pixels = Eigen::seqN(begin, end - begin);
    auto value = values(pixels);
    Eigen::ArrayXcf log_saturation = Eigen::ArrayXcf::Zero(end - begin);
    std::vector<Eigen::ArrayXcf> slopes(differences_.size(), log_saturation), curvatures = slopes;
    const Eigen::ArrayXcf scale = permittivity_(pixels) * saturation_(pixels);
    visit_entries(begin, end, [&](auto entry, int c, int d, float weight) {
      const auto first = differences_[c].slope(pixels), second = differences_[d].slope(pixels);
      const Eigen::ArrayXcf part = gradient(entry).conjugate(), scaled = weight * scale * part;
      value += part * (correction_(entry).array() + float(c == d));
      slopes[c] += scaled * second;
      slopes[d] += scaled * first;
      log_saturation += scaled * first * second;
      if (c != d) return;
      log_saturation -= kIsotropicWeight * scale * part;
      curvatures[c] =
          2 * kCurvatureWeight * permittivity_(pixels) * differences_[c].curvature(pixels) * part;
    });
    for (Index c = 0; const auto& [axis, slope, curvature, inverse_sum] : differences_) {
      const Eigen::ArrayXcf by_slope =
          (slopes[c] - 2 * kSlopeWeight * saturation_(pixels) * slope(pixels) * log_saturation) *
          inverse_sum(pixels);
      const Eigen::ArrayXcf by_curvature = curvatures[c] * inverse_sum(pixels);
      const Eigen::ArrayXcf sum = (1 - curvature(pixels)) * by_curvature - slope(pixels) * by_slope;
      auto& [next, previous] = neighbors[c++];
      value += 2 * sum - 4 * by_curvature;
      next(pixels) = sum + 2 * by_slope;
      previous(pixels) = sum - 2 * by_slope;
    }
  });
  for (Index c = 0; const auto& [next, previous] : neighbors) {
    const GridAxis axis = differences_[c++].axis;
    values += shift_pixels(next, axis, -1) + shift_pixels(previous, axis, 1);
  }
  return resampler_.apply_adjoint(mask_clamped_pixels(values.conjugate()));
}

Eigen::VectorXf Discretization::estimate_normal_diagonal(const Eigen::VectorXf& weights) const {
  const Image spread = resampler_.apply_adjoint(model_->sum_components(weights).cast<Complex32>());
  return spread.real().cwiseAbs() * (float(model_->get_grid().size()) / spread.size());
}

}  // namespace sparsetomo
