// Self-calibration on the incident scan: antenna positions, the medium and the wall.
#pragma once

#include "calibration/antenna_gains.hpp"

namespace sparsetomo {

/// A setup with the antenna gains that fit it to the incident scan at a few frequencies.
struct ScannerFit {
  Setup setup;
  std::vector<Eigen::ArrayXXcd> models{};
  std::vector<GainFit> gain_fits{};
  /// The median over the frequencies; infinite for an invalid setup.
  double relative_residual = INFINITY;
};

/// Fits only the gains, starting from those of `previous` if it is given.
ScannerFit fit_gains_to_setup(const Setup& setup, const std::vector<RawReadings>& readings,
                              const ScannerFit* previous = nullptr);

/// The most probable setup under Gaussian priors about that of `nominal`. Only the groups of
/// parameters that raise the marginal likelihood are changed. Returns `nominal` unless the refined
/// setup explains the incident scan, since it would otherwise absorb unrelated model error.
ScannerFit refine_scanner(const ScannerFit& nominal, const std::vector<RawReadings>& readings,
                          const Tolerances& tolerances);

/// The refined setup with a metal wall added, if one explains the incident scan.
std::optional<ScannerFit> search_metal_wall(const Setup& setup,
                                            const std::vector<RawReadings>& readings,
                                            const Tolerances& tolerances);

}  // namespace sparsetomo
