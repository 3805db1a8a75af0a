#pragma once

#include "physics/material.hpp"
#include "physics/operator_cache.hpp"

namespace sparsetomo {

/// A measurement with the operators of its setup.
struct Scan {
  const Measurement* data;
  const OperatorCache* operators;
  /// The calibration that `data` has had applied, if any.
  const CalibrationRecord* calibration = nullptr;
  /// If set, the measurement before that, whose corrections are unknowns of the inversion.
  const Measurement* uncorrected = nullptr;
};

/// The readings of one scan at one frequency, as (receiver, transmitter) matrices in the antenna
/// order of `operators`.
struct FrequencyData {
  const OperatorCache* operators;
  /// The index of the frequency in the scan's setup.
  Index index;
  /// In hertz.
  double frequency;
  /// In the background, in metres.
  double wavelength;
  ContrastMap contrast_map;
  /// 0 where nothing was measured.
  Eigen::MatrixXcf data;
  /// 0 where nothing was measured. Scaled so that `compute_energy` is 1 on average over the
  /// frequencies.
  Eigen::MatrixXf weights;
  /// The part of `data` that the reference object scatters; 0 without one.
  Eigen::MatrixXcf reference_field;

  const Setup& get_setup() const { return operators->get_setup(); }
  const ScatteringModel& get_model(const Grid& grid) const {
    return operators->get_model(index, grid);
  }
  Index count_readings() const { return (weights.array() > 0).count(); }
  Eigen::MatrixXcf apply_weights(const Eigen::MatrixXcf& values) const {
    return values.cwiseProduct(weights);
  }
  /// The squared norm of the weighted data that the reference object does not explain.
  float compute_energy() const { return apply_weights(data - reference_field).squaredNorm(); }
  /// The shortest wavelength in an object or in the background.
  double compute_min_wavelength(const Image& image) const {
    return wavelength / compute_max_index(contrast_map.apply(image));
  }
  double compute_phase_delay(const Image& image, const Grid& grid) const {
    return sparsetomo::compute_phase_delay(contrast_map.apply(image), grid, wavelength);
  }
  /// The data with the reference's field replaced by the one that `linearization` predicts for
  /// `reference_contrast`, which cancels the discretization error of that model.
  Eigen::MatrixXcf correct_for_reference(Linearization& linearization,
                                         const Eigen::VectorXcf& reference_contrast) const;
};

/// The frequencies that hold any signal, ascending.
std::vector<FrequencyData> make_frequency_data(std::span<const Scan> scans,
                                               const Material& material);

/// Sorts by frequency and then by polarization.
void sort_frequencies(std::vector<FrequencyData>& frequencies);

/// Scales the weights as FrequencyData promises, after frequencies were dropped or changed.
void normalize_weights(std::vector<FrequencyData>& frequencies);

}  // namespace sparsetomo
