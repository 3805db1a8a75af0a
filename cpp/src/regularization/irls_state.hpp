#pragma once

namespace sparsetomo {

/// What the logarithmic regularizers of one IRLS continuation share at an iteration. They act on
/// the change from their center over `peak`, so they are blind to the object's contrast.
struct IrlsState {
  /// The largest modulus of the change.
  float peak = 1;
  /// Variations below this fraction of the peak count as flat.
  float smoothing_epsilon = 0.05f;
  float weight = 1;
  /// Whether the imaginary part varies.
  bool is_complex = false;

  float get_scale() const { return weight / (peak * peak); }
};

}  // namespace sparsetomo
