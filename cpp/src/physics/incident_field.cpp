#include "physics/antenna_model.hpp"
#include "physics/circular_wall.hpp"
#include "runtime/threads.hpp"
#include "sparsetomo/forward.hpp"

namespace sparsetomo {
namespace {

void add_wall_reflection(const Setup& setup, Index frequency, Matrix<Complex>& readings) {
  const CircularWall wall(setup, frequency, 0, 1e-9);
  const Eigen::MatrixXcd received = wall.evaluate_axial_modes(setup.receivers).transpose();
  const Eigen::MatrixXcd sent =
      wall.get_coupling().asDiagonal() *
      wall.evaluate_axial_modes(*setup.find_transmitter_positions()).transpose();
  for (Index r = 0; r < readings.rows; ++r) {
    for (Index t = 0; t < readings.cols; ++t) {
      if (readings(r, t) != 0.0) readings(r, t) += received.col(r).cwiseProduct(sent.col(t)).sum();
    }
  }
}

}  // namespace

FieldData incident_field(const Setup& setup) {
  check(setup);
  FieldData fields(setup.frequency_count());
  parallel_for(setup.frequency_count(), [&](Index f) {
    const auto antennas = make_antenna_model(setup, f);
    fields[f] = {setup.receiver_count(), setup.transmitter_count()};
    for (Index r = 0; r < fields[f].rows; ++r) {
      for (Index t = 0; t < fields[f].cols; ++t) fields[f](r, t) = antennas->evaluate_reading(r, t);
    }
    if (find_wall_radius(setup)) add_wall_reflection(setup, f, fields[f]);
  });
  return fields;
}

}  // namespace sparsetomo
