// From measured fields to maps.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>

#include "sparsetomo/scan.hpp"

namespace sparsetomo {

/// A segmentation, such as one from CT or MRI: the value of the option "regions".
struct Regions {
  /// It covers the imaging domain. A finer grid than the image's locates outlines within pixels.
  Grid grid;
  /// (grid.get_row_count(), grid.nx). Pixels with equal labels are of one material.
  Matrix<int> labels;
};

/// A plug-and-play prior: the value of the option "denoiser".
struct Denoiser {
  /// Takes one map, (grid.get_row_count(), grid.nx) and scaled to the range 0 to 1, and the
  /// standard deviation of its noise. Returns the denoised map. It runs on the calling thread.
  std::function<Matrix<double>(const Matrix<double>& image, double noise_deviation)> apply;
};

/// A matrix is a dictionary, one atom a column.
using OptionValue = std::variant<bool, int, double, std::string, Matrix<float>, Regions, Denoiser>;
/// "method" and that method's options by name, as in {{"method", "als"}, {"alpha", 0.2}}.
using Options = std::map<std::string, OptionValue>;

enum class OptionType { flag, count, number, text, dictionary, regions, denoiser };

struct OptionInfo {
  std::string name;
  OptionType type;
  /// Empty where the method chooses the value from the data.
  std::optional<OptionValue> default_value;
  std::string help;
  /// The closed range of a count or number.
  double minimum = 0;
  double maximum = 1e9;
};

struct MethodInfo {
  std::string name;
  std::string summary;
  std::vector<OptionInfo> options;
};

/// Every method with its options. The first is the default.
SPARSETOMO_API std::vector<MethodInfo> methods();

struct Result {
  std::string method;
  Grid grid;
  Maps maps;
  /// A full forward solve of `maps`, at every frequency of the setup. It is 0 at those that
  /// the grid was too coarse for, which the misfit leaves out.
  FieldData predicted;
  /// |predicted - measured| / |measured|, with the measurement's weights.
  double misfit = 0;
  /// Whether `maps` explains the data. If not, `warnings` names the likely causes.
  bool converged = false;
  /// The method's own relative data residual after each iteration.
  std::vector<double> history;
  /// What was estimated or chosen, such as "noise" and "lossy". An option of the same name
  /// overrides the choice.
  Options choices;
  /// The frequencies that the method used, in hertz.
  std::vector<double> frequencies;
  std::vector<std::string> warnings;
  /// One identifier per finding that `warnings` describes, such as "grid_edge".
  std::vector<std::string> diagnoses{};
  /// The noise, estimated from the data alone, as a fraction of the weighted scattered field.
  std::optional<double> noise_level{};
  /// With a reference object: the misfit as a fraction of the change from that object's field.
  std::optional<double> change_misfit{};
  /// The measurement's record, completed by the inversion. `predicted` and `misfit` refer to the
  /// measurement with these corrections applied.
  std::optional<CalibrationRecord> calibration{};
};

/// Prepares the operators of one setup and grid once, and solves often.
/// `solve` may be called from several threads at a time.
class SPARSETOMO_API Solver {
 public:
  Solver(const Setup& setup, const Grid& grid, const Options& options = {},
         const Hooks& hooks = {});

  /// `start` is a map to begin from, such as the previous frame's.
  Result solve(const Measurement& data, const std::optional<Maps>& start = {},
               const Hooks& hooks = {}) const;

 private:
  struct Plan;
  std::shared_ptr<const Plan> plan_;
};

/// One solve. The grid defaults to the measurement's, or else to choose_grid's.
SPARSETOMO_API Result reconstruct(const Measurement& data, const std::optional<Grid>& grid = {},
                                  const Options& options = {},
                                  const std::optional<Maps>& start = {}, const Hooks& hooks = {});

/// One image from several scans of one object in one background, such as a TM and a TE scan. Each
/// scan gets a result, with the same maps and its own prediction.
SPARSETOMO_API std::vector<Result> reconstruct_jointly(std::span<const Measurement> data,
                                                       const std::optional<Grid>& grid = {},
                                                       const Options& options = {},
                                                       const std::optional<Maps>& start = {},
                                                       const Hooks& hooks = {});

/// A grid around what scatters, clear of the antennas and fine enough for the wavelength.
SPARSETOMO_API Grid choose_grid(const Measurement& data, const Hooks& hooks = {});

/// Judges maps made elsewhere as `solve` judges its own: prediction, misfit and warnings.
SPARSETOMO_API Result assess(const Measurement& data, const Grid& grid, const Maps& maps,
                             const Hooks& hooks = {});

/// For one frequency, the total field (pixel, transmitter) that minimises
/// alpha^2 |(I - G_D Lambda) E - E^i|^2 + (1 - alpha^2) |G_S Lambda E - E^s|^2.
SPARSETOMO_API Matrix<Complex> fit_total_field(const Measurement& data, const Grid& grid,
                                               const Maps& object, double alpha = 0.1,
                                               const Hooks& hooks = {});

}  // namespace sparsetomo
