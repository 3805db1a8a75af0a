#pragma once

#include "inverse/problem.hpp"

namespace sparsetomo {

/// Two images that both fit down to the noise differ in misfit by less than this ratio.
inline constexpr double kSignificantMisfitRatio = 0.9;

/// How the images of these scans relate to maps.
Material make_material(std::span<const Scan> scans);

/// With the scans' reference object, and the unknowns that their calibration leaves.
Problem make_problem(std::span<const Scan> scans, const Settings& settings, const Grid& grid,
                     std::vector<FrequencyData> frequencies);

/// The frame around every method: a grid that resolves the frequencies, the handling of the user's
/// initial guess, and the test of fit. It serves one call.
class Inversion {
 public:
  /// The scans are of one object. All arguments must outlive it.
  Inversion(std::span<const Scan> scans, const Grid& grid);

  /// False if the data differ from the reference object's field, or from zero, only by noise.
  bool has_change() const { return !frequencies_.empty(); }

  /// One result per scan, each with the same image.
  std::vector<Result> solve(const Method& method, const Settings& settings,
                            const std::optional<Maps>& start) const;
  /// The prediction and the test of fit for given maps, against the first scan.
  Result assess(const Maps& maps) const;

 private:
  struct Run {
    Estimate estimate;
    std::vector<FrequencyData> frequencies;
    /// How many times finer than the user's the estimate's grid is.
    Index refinement;
  };

  /// The refinement that samples the wavelength in `image` as asked, within the size limit.
  Index choose_refinement(double pixels_per_wavelength, const Image& image,
                          const FrequencyData& frequency) const;
  bool is_resolved(Index refinement, const Image& image, const FrequencyData& frequency) const;
  /// Runs the method on a grid that resolves `expected`, without the frequencies that none does.
  Run run_method(const Method& method, const Settings& settings, const std::optional<Image>& start,
                 const Image& expected) const;
  std::vector<Result> solve_from(const Method& method, const Settings& settings,
                                 const std::optional<Image>& start) const;
  Result make_result(const Scan& scan, const Method& method, const Run& run) const;
  /// Adds the prediction, the corrections and the test of fit. Returns the corrected frequencies.
  std::vector<FrequencyData> evaluate_result(const Scan& scan,
                                             std::vector<FrequencyData> frequencies,
                                             double max_frequency, bool is_approximation,
                                             Result& result) const;

  std::span<const Scan> scans_;
  const Grid& grid_;
  Material material_;
  std::vector<FrequencyData> frequencies_;
};

}  // namespace sparsetomo
