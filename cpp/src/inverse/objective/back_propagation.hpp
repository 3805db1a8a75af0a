// Contrast sources J = chi E: their first estimate, and the image that they imply.
#pragma once

#include "inverse/frequency_data.hpp"

namespace sparsetomo {

/// For each transmitter, the multiple of G_S^H W^2 `data` that fits its readings best.
FieldArray back_propagate_currents(const ScatteringModel& model, const Eigen::MatrixXcf& data,
                                   const Eigen::MatrixXf& weights);

/// E^i + G_D J.
FieldArray compute_total_field(const ScatteringModel& model, const FieldArray& incident,
                               const FieldArray& currents);

/// Pixel by pixel, the image that minimizes the sum over frequencies of weight |J - chi E|^2.
class ContrastFit {
 public:
  explicit ContrastFit(Index pixel_count)
      : numerator_(Image::Zero(pixel_count)), denominator_(Image::Zero(pixel_count)) {}

  void add_frequency(const ScatteringModel& model, const ContrastMap& contrast_map,
                     const FieldArray& currents, const FieldArray& fields, float weight);
  Image compute_image() const;

 private:
  Image numerator_, denominator_;
};

}  // namespace sparsetomo
