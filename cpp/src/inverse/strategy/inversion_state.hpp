#pragma once

#include "inverse/objective/data_term.hpp"

namespace sparsetomo {

/// An iterate of the default method, with the fields that belong to it.
struct InversionState {
  /// view_real of the image, on the data term's grid.
  Vector x;
  FullWaveDataTerm data_term;
  bool lossy;
  /// The relative residual after each iteration.
  std::vector<double> history{};
  /// The least relative variance that each frequency's residual has shown.
  std::vector<double> min_variances{};

  Image get_image() const { return view_complex(x); }
  double get_residual() const { return history.back(); }
  /// Evaluates the data term at `x`, and records the residual.
  void record_residual() {
    data_term.evaluate(x);
    history.push_back(data_term.compute_relative_residual());
  }
};

}  // namespace sparsetomo
