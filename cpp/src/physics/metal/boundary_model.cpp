#include "physics/metal/boundary_model.hpp"

#include <numeric>

#include "kernels/dense.hpp"
#include "physics/constants.hpp"
#include "runtime/threads.hpp"

namespace sparsetomo {
namespace {

/// The symmetric circulant matrix with the eigenvalue spectrum[|n|] for harmonic n.
Eigen::MatrixXcf make_circulant_matrix(const std::vector<Complex>& spectrum, Index count) {
  const Contour roots = make_circle(0, 1, count);
  Eigen::VectorXcd column = Eigen::VectorXcd::Constant(count / 2 + 1, spectrum[0]);
  for (Index n = 1; n <= count / 2; ++n) {
    const Complex value = spectrum[n] * (2 * n == count ? 1.0 : 2.0);
    for (Index d = 0, root = 0; d < column.size(); ++d, root += root + n < count ? n : n - count)
      column[d] += value * roots[root].real();
  }
  const Eigen::VectorXcf entries = (column / double(count)).cast<Complex32>();
  return Eigen::MatrixXcf::NullaryExpr(count, count, [&](Index i, Index j) {
    return entries[std::min(std::abs(i - j), count - std::abs(i - j))];
  });
}

}  // namespace

std::vector<Complex> compute_disc_admittances(Complex wavenumber, double radius, Complex contrast,
                                              bool is_te, Index max_order) {
  Complex inner = wavenumber * std::sqrt(1.0 + contrast);
  if (inner.imag() < 0) inner = {inner.real(), 0};
  const CylinderFunctions functions(inner * radius, max_order);
  const Complex scale = is_te ? inner / (1.0 + contrast) : inner;
  std::vector<Complex> admittances(max_order + 1);
  for (Index n = 0; n <= max_order; ++n)
    admittances[n] = scale * functions.get_bessel_log_derivative(n);
  return admittances;
}

Eigen::MatrixXf evaluate_fourier_basis(Index count, Index max_order, double offset) {
  Eigen::MatrixXf basis = Eigen::MatrixXf::Ones(count, 2 * max_order + 1);
  for (Index i = 0; i < count; ++i) {
    const Complex rotation = std::polar(1.0, 2 * kPi * (i + offset) / count);
    Complex phase = rotation;
    for (Index n = 1; n <= max_order; ++n, phase *= rotation) {
      basis(i, 2 * n - 1) = phase.real();
      basis(i, 2 * n) = phase.imag();
    }
  }
  return basis;
}

BoundaryModel::BoundaryModel(const Setup& setup, Index frequency, const Grid& grid,
                             double tolerance)
    : transmitters(setup.transmitter_count()),
      receivers(setup.receiver_count()),
      wavenumber_(setup.wavenumber(frequency)),
      is_te_(setup.polarization == Polarization::te),
      antennas_(make_antenna_model(setup, frequency, &grid)),
      hankel_(wavenumber_, 0, get_diagonal(grid)) {
  std::iota(transmitters.begin(), transmitters.end(), 0);
  std::iota(receivers.begin(), receivers.end(), setup.transmitter_count());
  if (!find_wall_radius(setup)) return;
  wall_.emplace(setup, frequency,
                compute_distance(grid.center) + grid.radius.value_or(0.5 * get_diagonal(grid)),
                tolerance);
  wall_excitation_ =
      wall_->evaluate_axial_modes(list_antenna_positions(setup)).transpose().cast<Complex32>();
}

// Of fourth order.
template <class Rows>
Rows BoundarySolution::differentiate_rows(const Rows& values, Index offset) const {
  using Real = typename Rows::RealScalar;
  Rows result(values.rows(), values.cols());
  for (const Mesh& mesh : meshes_) {
    for (Index i = 0; i < mesh.count; ++i) {
      const auto get_row = [&](Index step) {
        return values.row(mesh.first + (i + offset + step + mesh.count) % mesh.count);
      };
      result.row(mesh.first + i) =
          Real(9.0 / 8) * (get_row(0) - get_row(-1)) - Real(1.0 / 24) * (get_row(1) - get_row(-2));
    }
  }
  return result;
}

BoundarySolution::BoundarySolution(const BoundaryModel& model, std::span<const Body> bodies)
    : model_(&model) {
  Index count = 0;
  for (const Body& body : bodies) count += body.node_count;
  nodes_.resize(count);
  sources_.resize(count);
  for (Index first = 0; const Body& body : bodies) {
    const Contour points = resample_contour(body.outline, 2 * body.node_count);
    for (Index i = 0; i < body.node_count; ++i) {
      nodes_[first + i] = points[2 * i];
      sources_[first + i] = points[2 * i + model.is_te_];
    }
    const double perimeter = compute_perimeter(body.outline);
    meshes_.push_back({first, body.node_count, perimeter / body.node_count,
                       std::sqrt(compute_area(body.outline) / kPi), body.contrast});
    first += body.node_count;
  }

  impedance_ = assemble_green_matrix(sources_);
  if (model.is_te_) {
    segments_ = differentiate_rows(nodes_, 1);
    const Eigen::MatrixXcf charges = differentiate_rows<Eigen::MatrixXcf>(
        differentiate_rows(assemble_green_matrix(nodes_), 1).transpose(), 1);
    const Complex32 scale(1.0 / (model.wavenumber_ * model.wavenumber_));
    for (Index j = 0; j < count; ++j) {
      impedance_.col(j).array() *=
          (segments_ * std::conj(segments_[j])).real().cast<float>().array();
      impedance_.col(j) -= scale * charges.col(j);
    }
  }
  for (const Mesh& mesh : meshes_) {
    if (!mesh.contrast) continue;
    impedance_.block(mesh.first, mesh.first, mesh.count, mesh.count) -=
        compute_surface_impedance(mesh, *mesh.contrast).electric;
  }

  std::vector<Index> ports = model.transmitters;
  ports.insert(ports.end(), model.receivers.begin(), model.receivers.end());
  std::vector<Point> points;
  for (const Complex source : sources_) points.push_back(to_point(source));
  Eigen::MatrixXcd fields((1 + model.is_te_) * count, ports.size());
  parallel_ranges(fields.cols(), 1024 / (count + 1) + 1, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i)
      fields.col(i) = model.antennas_->evaluate_field(ports[i], points);
  });
  Eigen::MatrixXcf excitation = project_fields(fields);
  if (model.wall_) {
    const Eigen::MatrixXcf modes = project_fields(model.wall_->evaluate_modes(points));
    wall_projection_ = modes * model.wall_->get_coupling().cast<Complex32>().asDiagonal();
    impedance_ += multiply_matrices(wall_projection_, modes.transpose());
    excitation += multiply_matrices(wall_projection_, model.wall_excitation_(Eigen::all, ports));
  }
  currents_ = solve_linear_system(impedance_, excitation);
  scattered_ = -multiply_matrices(excitation.rightCols(model.receivers.size()).transpose(),
                                  currents_.leftCols(model.transmitters.size()));
}

Eigen::MatrixXcf BoundarySolution::project_fields(const Eigen::MatrixXcd& fields) const {
  if (!model_->is_te_) return fields.cast<Complex32>();
  return (segments_.real().asDiagonal() * fields.topRows(segments_.size()) +
          segments_.imag().asDiagonal() * fields.bottomRows(segments_.size()))
      .cast<Complex32>();
}

// Points closer than the self term's radius would make the matrix indefinite.
Eigen::MatrixXcf BoundarySolution::assemble_green_matrix(const Contour& points) const {
  Eigen::MatrixXcf matrix(points.size(), points.size());
  for (const Mesh& mesh : meshes_) {
    const double self_radius = mesh.spacing / (2 * kPi);
    for (Index i = mesh.first; i < mesh.first + mesh.count; ++i) {
      for (Index j = 0; j <= i; ++j) {
        const double distance = std::sqrt(std::norm(points[i] - points[j]));
        const double radius = i == j ? self_radius : std::max(distance, 1.2 * self_radius);
        matrix(i, j) = matrix(j, i) = Complex32(0.25 * kI * model_->hankel_.evaluate_h0(radius));
      }
    }
  }
  return matrix;
}

// A surface current replaces the interior by the background. With Y the admittance of a harmonic
// and Y0 that of the background, it is (Y0 - Y) E_z in TM and k^2 (1 / Y - 1 / Y0) E_tangential
// in TE.
BoundarySolution::SurfaceImpedance BoundarySolution::compute_surface_impedance(
    const Mesh& mesh, Complex contrast) const {
  const Complex k = model_->wavenumber_;
  const bool is_te = model_->is_te_;
  const auto filled = compute_disc_admittances(k, mesh.radius, contrast, is_te, mesh.count / 2),
             empty = compute_disc_admittances(k, mesh.radius, 0, is_te, mesh.count / 2);
  std::vector<Complex> electric, magnetic;
  for (Index n = 0; n <= mesh.count / 2; ++n) {
    const Complex inverse = 1.0 / (empty[n] - filled[n]);
    magnetic.push_back(empty[n] * inverse);
    electric.push_back(is_te ? mesh.spacing * filled[n] * magnetic[n] / (k * k)
                             : inverse / mesh.spacing);
  }
  return {make_circulant_matrix(electric, mesh.count),
          is_te ? make_circulant_matrix(magnetic, mesh.count) : Eigen::MatrixXcf()};
}

Eigen::MatrixXcf BoundarySolution::correlate_ports(const Eigen::MatrixXcf& fields,
                                                   const Eigen::MatrixXcf& weights) const {
  const Index transmitter_count = scattered_.cols();
  Eigen::MatrixXcf weighted(fields.rows(), transmitter_count * weights.cols());
  for (Index i = 0; i < weights.cols(); ++i) {
    weighted.middleCols(i * transmitter_count, transmitter_count) =
        weights.col(i).asDiagonal() * fields.leftCols(transmitter_count);
  }
  Eigen::MatrixXcf products =
      multiply_matrices(fields.rightCols(scattered_.rows()).transpose(), weighted);
  products.resize(scattered_.size(), weights.cols());
  return products;
}

// With chi the contrast, a displacement d changes the field by the integral along the outline of
//   d k^2 chi E E'  +  d chi / (1 + chi) dH/ds dH'/ds,
// where E is tangential and the second term is for TE only. On metal, the first term tends to
// minus the product of the current densities.
Eigen::MatrixXcf BoundarySolution::compute_shape_jacobian(Index body, Index max_order) const {
  const Mesh& mesh = meshes_[body];
  const bool is_te = model_->is_te_;
  const Complex k2 = model_->wavenumber_ * model_->wavenumber_;
  const double element = is_te ? 1 / mesh.spacing : mesh.spacing;
  Eigen::MatrixXcf electric = currents_.middleRows(mesh.first, mesh.count), magnetic = currents_;
  Complex electric_weight = -1 / element, magnetic_weight = element / k2;
  if (const std::optional<Complex> contrast = mesh.contrast) {
    const SurfaceImpedance surface = compute_surface_impedance(mesh, *contrast);
    if (is_te)
      magnetic.middleRows(mesh.first, mesh.count) = multiply_matrices(surface.magnetic, electric);
    electric = multiply_matrices(surface.electric, electric);
    electric_weight = k2 * *contrast * element;
    magnetic_weight *= *contrast / (1.0 + *contrast);
  }
  const auto integrate = [&](const Eigen::MatrixXcf& fields, Complex weight, double offset) {
    return correlate_ports(
        fields, Complex32(weight) * evaluate_fourier_basis(mesh.count, max_order, offset));
  };
  if (!is_te) return integrate(electric, electric_weight, 0);
  return integrate(electric, electric_weight, 0.5) +
         integrate(differentiate_rows(magnetic, 0).middleRows(mesh.first, mesh.count),
                   magnetic_weight, 0);
}

Eigen::VectorXcf BoundarySolution::compute_contrast_jacobian(Index body) const {
  const Mesh& mesh = meshes_[body];
  const Complex contrast = mesh.contrast.value();
  const double step = 1e-3 * std::min(std::abs(contrast), std::abs(1.0 + contrast));
  const Eigen::MatrixXcf slope = (compute_surface_impedance(mesh, contrast - step).electric -
                                  compute_surface_impedance(mesh, contrast + step).electric) /
                                 float(2 * step);
  const auto currents = currents_.middleRows(mesh.first, mesh.count);
  return multiply_matrices(currents.rightCols(scattered_.rows()).transpose(),
                           multiply_matrices(slope, currents.leftCols(scattered_.cols())))
      .reshaped();
}

Eigen::MatrixXcf BoundarySolution::evaluate_modes(std::span<const Point> points,
                                                  double core_radius) const {
  const Index count = std::ssize(points);
  const bool is_te = model_->is_te_;
  const Complex charge_scale = -0.25 * kI / model_->wavenumber_;
  Eigen::MatrixXcf modes(nodes_.size(), (1 + is_te) * count), gradients(modes.rows(), 2 * count);
  for (Index p = 0; p < count; ++p) {
    const Complex point = to_complex(points[p]);
    for (Index j = 0; j < nodes_.size(); ++j) {
      // Inside a uniform disc of current, the potential is a parabola and its gradient is linear.
      const double distance = std::sqrt(std::norm(point - sources_[j]));
      const double depth = std::max(0.0, 1 - std::pow(distance / core_radius, 2));
      const Complex g = 0.25 * kI * model_->hankel_.evaluate_h0(std::max(distance, core_radius)) +
                        depth / (4 * kPi);
      modes(j, p) = Complex32(is_te ? g * segments_[j].real() : g);
      if (!is_te) continue;
      modes(j, count + p) = Complex32(g * segments_[j].imag());
      const Complex offset = point - nodes_[j];
      const double radius = std::max(std::sqrt(std::norm(offset)), core_radius);
      const Complex slope = charge_scale * model_->hankel_.evaluate_h1(radius) / radius;
      gradients(j, p) = Complex32(slope * offset.real());
      gradients(j, count + p) = Complex32(slope * offset.imag());
    }
  }
  if (is_te) modes -= differentiate_rows(gradients, 1);
  return modes;
}

// With u the currents' fields, reflections included, the bodies add -u Z^-1 u^T to the Green's
// function.
void BoundarySolution::add_response(const Grid& grid, StructureResponse& response) const {
  const Index count = nodes_.size(), wall_count = response.coupling.rows();
  const int component_count = 1 + model_->is_te_;
  double core_radius = grid.pixel / std::sqrt(kPi);
  for (const Mesh& mesh : meshes_) core_radius = std::max(core_radius, 0.5 * mesh.spacing);
  std::vector<Index> pixels = list_pixels(compute_region_mask(grid));
  FieldArray modes(component_count * grid.size(), wall_count + count);
  parallel_ranges(std::ssize(pixels), 128, [&](Index begin, Index end) {
    std::vector<Point> points;
    for (Index i = begin; i < end; ++i) points.push_back(get_position(grid, pixels[i]));
    const Eigen::MatrixXcf values = evaluate_modes(points, core_radius);
    for (Index i = 0; i < values.cols(); ++i) {
      const Index row = i / (end - begin) * grid.size() + pixels[begin + i % (end - begin)];
      for (Index j = 0; j < wall_count; ++j) modes.set_entry(row, j, response.modes(row, j));
      for (Index j = 0; j < count; ++j) modes.set_entry(row, wall_count + j, values(j, i));
    }
  });

  // The reflected part of u is a combination of the wall's modes, which is folded into M.
  Eigen::MatrixXcf mixing = Eigen::MatrixXcf::Zero(count, wall_count + count);
  mixing.rightCols(count).setIdentity();
  if (model_->wall_) {
    // Each series lists its cosine modes and then its sine modes, and their lengths may differ.
    const Index own_order = wall_projection_.cols() / 2, grid_order = wall_count / 2;
    const Index order = std::min(own_order, grid_order);
    mixing.leftCols(order + 1) = wall_projection_.leftCols(order + 1);
    mixing.middleCols(grid_order + 1, order) = wall_projection_.middleCols(own_order + 1, order);
  }
  Eigen::MatrixXcf coupling =
      -multiply_matrices(mixing.transpose(), solve_linear_system(impedance_, mixing));
  Eigen::MatrixXcf amplitudes = -multiply_matrices(mixing.transpose(), currents_);
  if (model_->wall_) {
    coupling.topLeftCorner(wall_count, wall_count) += response.coupling;
    amplitudes.topRows(wall_count) += response.amplitudes;
  }
  response = {std::move(modes), (coupling + coupling.transpose()) / 2, std::move(amplitudes)};
}

}  // namespace sparsetomo
