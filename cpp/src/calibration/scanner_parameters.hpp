// The errors of a nominal setup, as a vector of parameters in units of their tolerances.
#pragma once

#include "calibration/antenna_layout.hpp"
#include "sparsetomo/calibrate.hpp"

namespace sparsetomo {

/// The parameters of one group are refined together or not at all.
enum class ParameterGroup { permittivity, conductivity, dispersion, wall, positions };
inline constexpr int kParameterGroupCount = 5;

class ScannerParameters {
 public:
  /// The parameters that affect every reading come first. Then each site has one per axis.
  enum GlobalIndex : Index {
    kPermittivity,
    kConductivity,
    kPermittivitySlope,
    kConductivitySlope,
    kConductivityCurvature,
    kWallRadius,
    kGlobalCount
  };

  /// `central_frequency` is the index of the frequency that sets the default position tolerance.
  ScannerParameters(const Setup& nominal, const Tolerances& tolerances, Index central_frequency);

  Index get_count() const { return kGlobalCount + axis_count_ * sites_.count; }
  /// 0 if the positions are fixed.
  Index get_axis_count() const { return axis_count_; }
  const AntennaSites& get_sites() const { return sites_; }
  Index get_position_index(Index site, Index axis) const {
    return kGlobalCount + axis_count_ * site + axis;
  }
  /// Empty for a parameter that has no effect.
  std::optional<ParameterGroup> find_group(Index index) const;

  Setup make_setup(const Eigen::VectorXd& values) const { return make_setup(values, values); }
  /// With the transmitters' positions from a second vector.
  Setup make_setup(const Eigen::VectorXd& values, const Eigen::VectorXd& transmitter_values) const;

 private:
  Medium make_medium(const Eigen::VectorXd& values) const;

  Setup nominal_;
  Tolerances tolerances_;
  AntennaSites sites_;
  Index axis_count_ = 0;
  Index central_frequency_;
};

/// The positions of line sources or dipoles; null for plane waves.
std::vector<Point>* find_mutable_transmitter_positions(Setup& setup);

}  // namespace sparsetomo
