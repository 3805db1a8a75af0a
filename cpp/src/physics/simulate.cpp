#include <atomic>
#include <random>

#include "physics/constants.hpp"
#include "physics/operator_cache.hpp"
#include "physics/sweep_interpolation.hpp"
#include "runtime/require.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {
namespace {

// Box-Muller by hand: std::normal_distribution differs between standard libraries.
void add_noise(FieldData& fields, double level, std::uint64_t seed) {
  std::mt19937_64 engine(seed);
  const auto draw_uniform = [&] { return ((engine() >> 11) + 0.5) * 0x1p-53; };
  for (Matrix<Complex>& field : fields) {
    Eigen::VectorXcd noise(field.values.size());
    for (Complex& value : noise) {
      const double modulus = std::sqrt(-std::log(draw_uniform()));
      value = std::polar(modulus, 2 * kPi * draw_uniform());
    }
    auto values = Eigen::VectorXcd::Map(field.values.data(), noise.size());
    values += level * values.norm() * noise.normalized();
  }
}

}  // namespace

std::vector<FieldData> simulate(std::span<const Maps> objects, const Grid& grid, const Setup& setup,
                                const SimulateOptions& options, const Hooks& hooks) {
  const RunScope scope(hooks);
  check(grid, setup);
  for (const Maps& object : objects) check(object, grid, setup, "the object");
  require(options.noise >= 0 && options.noise <= 10,
          "noise is a fraction of the field's norm, from 0 to 10, not ", options.noise);
  require(options.tolerance >= 1e-7 && options.tolerance <= 0.1,
          "tolerance must be from 1e-7 to 0.1, not ", options.tolerance);
  const Index count = std::ssize(objects);
  const Index frequency_count = setup.frequency_count();
  require_memory(sizeof(Complex) * double(count) * frequency_count * setup.receiver_count() *
                     setup.transmitter_count(),
                 "this many fields");

  std::vector<FieldData> fields(count, FieldData(frequency_count));
  std::atomic<Index> done = 0;
  const auto simulate_frequency = [&](Index f) {
    // Operators live for one frequency only, so that memory does not grow with their number.
    const OperatorCache operators(setup, std::max(0.1 * options.tolerance, 1e-6), options.kernel);
    parallel_for(count, [&](Index i) {
      const auto field =
          operators.compute_object_field(objects[i], grid, f, {float(options.tolerance), 20'000});
      require(field.has_value(), "the field solve does not converge at ", setup.frequencies[f],
              " Hz: the object's permittivity or conductivity is too high for its size");
      fields[i][f] = operators.to_public(*field);
      report_progress("simulating", ++done, count * frequency_count);
    });
  };
  // The solves themselves differ from a smooth function of frequency by about their tolerance.
  interpolate_sweep(
      setup, grid, objects,
      {.tolerance = std::max(5 * options.tolerance, 1e-5), .is_parallel = frequency_count > count},
      simulate_frequency, fields);
  if (done < count * frequency_count)
    report_progress("simulating", count * frequency_count, count * frequency_count);
  if (options.noise > 0) {
    parallel_for(count, [&](Index i) { add_noise(fields[i], options.noise, options.seed + i); });
  }
  return fields;
}

Measurement simulate(const Maps& object, const Grid& grid, const Setup& setup,
                     const SimulateOptions& options, const Hooks& hooks) {
  return {setup, simulate(std::span(&object, 1), grid, setup, options, hooks)[0], {}, grid};
}

}  // namespace sparsetomo
