// Every objective term's gradient against central differences, and its Hessian's symmetry.
#include <doctest/doctest.h>

#include "inverse/objective/born_data_term.hpp"
#include "inverse/objective/penalty_form_term.hpp"
#include "inverse/parameterization/dictionary.hpp"
#include "inverse/parameterization/image_bounds.hpp"
#include "inverse/parameterization/level_set.hpp"
#include "inverse/parameterization/regions.hpp"
#include "inverse/parameterization/shapes.hpp"
#include "optimization/gauss_newton.hpp"
#include "regularization/bound_penalty.hpp"
#include "regularization/curvature_regularizer.hpp"
#include "regularization/difference_regularizer.hpp"
#include "regularization/label_regularizer.hpp"
#include "regularization/log_permittivity_term.hpp"
#include "regularization/patch_regularizer.hpp"
#include "regularization/shared_edge_regularizer.hpp"
#include "regularization/support_regularizer.hpp"

using namespace sparsetomo;

namespace {

void check_derivatives(ObjectiveTerm& term, const Vector& x, float step = 0.02f) {
  term.update_majorizer(x);
  term.evaluate(x);
  const Vector gradient = term.compute_gradient(x.size());
  const Vector u = (gradient.normalized() + Vector::Random(x.size()).normalized() / 2).normalized();
  const Vector v = u + Vector::Random(x.size()).normalized();
  CHECK(u.dot(term.apply_hessian(v)) ==
        doctest::Approx(v.dot(term.apply_hessian(u))).epsilon(5e-3).scale(0));
  CHECK(u.dot(term.apply_hessian(u)) > 0);
  const double ahead = term.evaluate(x + step * u), behind = term.evaluate(x - step * u);
  CHECK((ahead - behind) / (2 * step) == doctest::Approx(gradient.dot(u)).epsilon(0.02).scale(0));
}

Vector make_random_image(const Grid& grid) {
  return 0.4f + 0.2f * Vector::Random(2 * grid.size()).array();
}

struct TestScan {
  Measurement data;
  OperatorCache operators;
  Settings settings{{}, {}};
  Problem problem;

  TestScan(const Setup& setup, const Grid& grid)
      : data(simulate({{grid.get_row_count(), grid.nx, 2.0}}, grid, setup)),
        operators(setup, 1e-5),
        problem{settings, Material({&setup, 1}), grid, {}, Image::Zero(grid.size())} {
    const Scan scan{&data, &operators};
    problem.frequencies = make_frequency_data({&scan, 1}, problem.material);
  }
};

/// An offset of all readings at each frequency.
struct OffsetModel : NuisanceModel {
  Index get_parameter_count() const override { return 2; }
  Jacobian compute_jacobian(const ResidualBlock& block) const override {
    return {{block.frequency.index}, Eigen::MatrixXcf::Constant(block.predicted.size(), 1, 0.1f)};
  }
};

}  // namespace

TEST_CASE("data terms have correct derivatives in TM, TE and 3-D") {
  const Setup tm{{300e6, 400e6}, LineSources{ring(5, 1.5)}, ring(11, 1.2), {{1.5}, {0.002}}};
  Setup te = tm;
  te.polarization = Polarization::te;
  te.enclosure = MetalWall{2.0};
  Setup volume = tm;
  volume.transmitters = VectorPlaneWaves{{{0, 0, 1}, {1, 0, 0}}, {{1, 0, 0}, {0, 0.6, 0.8}}};
  volume.receiver_axes.assign(11, {0.6, 0, 0.8});
  for (const auto& [setup, grid] : {std::pair(tm, Grid{9, 11, 0.05}),
                                    {te, Grid{9, 11, 0.05}},
                                    {volume, Grid{4, 5, 0.05, {}, {}, 3}}}) {
    CAPTURE(grid.get_rank());
    const TestScan scan(setup, grid);
    const Vector x = make_random_image(grid);
    FullWaveDataTerm full_wave(scan.problem, grid, 2);
    full_wave.field_tolerance = 1e-4f;
    check_derivatives(full_wave, x);
    full_wave.nuisance_models.push_back(std::make_shared<OffsetModel>());
    check_derivatives(full_wave, x);
    BornDataTerm born(scan.problem, false);
    check_derivatives(born, x);
    PenaltyFormTerm penalty_form(scan.problem, 0.3);
    penalty_form.set_frequency_count(2);
    check_derivatives(penalty_form, x, 0.1f);
  }
}

TEST_CASE("regularizers have correct derivatives") {
  for (const Grid& grid : {Grid{17, 22, 1}, Grid{5, 6, 1, {}, {}, 7}}) {
    const Vector x = make_random_image(grid), center = make_random_image(grid) / 4;
    const BoxConstraints bounds{Vector::Constant(x.size(), 0.3f), Vector::Constant(x.size(), 0.5f)};
    const IrlsState state{.is_complex = true};
    DifferenceRegularizer differences(grid, center);
    differences.set_uniform_weights(0.5f, 2);
    check_derivatives(differences, x);
    differences.set_majorizing_weights(view_complex(x), 1, 0.01f, 1);
    check_derivatives(differences, x);
    SupportRegularizer support(grid, center, bounds, state, 1);
    check_derivatives(support, x);
    CurvatureRegularizer curvature(grid, center, state, 1, 2);
    check_derivatives(curvature, x);
    LogPermittivityTerm log_curvature(curvature);
    check_derivatives(log_curvature, x);
    SharedEdgeRegularizer shared_edges(grid, center, state, 1, 0.003f);
    check_derivatives(shared_edges, x);
    BoundPenalty bound_penalty(bounds, state, 10);
    check_derivatives(bound_penalty, x);
    PatchRegularizer patches(
        grid.nz > 0 ? get_default_volume_dictionary() : get_default_patch_dictionary(), grid,
        center, state, {0.014f, 0.015f, 0.17f, 30});
    check_derivatives(patches, x);
  }
}

TEST_CASE("parameterized terms have correct derivatives") {
  const Grid grid{20, 24, 1};
  DiagonalQuadraticTerm term(Vector::LinSpaced(2 * grid.size(), 0, 1),
                             Vector::Ones(2 * grid.size()));
  const Rasterizer rasterizer(grid, 1, 2);
  const ShapeModel shapes{{Outline::box, Vector{{1, 0, 6, 4, 0.3}}, {1, 0.2}},
                          {Outline::ellipse, Vector{{-3, 2, 5, 3, 1}}, {0.5, 0.4}},
                          {Outline::disc, Vector{{4, -3, 2.5}}, {2, 0}}};
  ShapeParameterization shape_model(rasterizer, shapes, {});
  ParameterizedTerm shape_term(term, shape_model);
  check_derivatives(shape_term, shape_model.get_parameters());

  const Eigen::ArrayXi indices = Eigen::ArrayXi::LinSpaced(grid.size(), 0, grid.size() - 1);
  LevelSetParameterization level_set(grid, indices / 200, {1.5, 6, 0.1f});
  ParameterizedTerm level_set_term(term, level_set);
  check_derivatives(level_set_term, level_set.make_parameters(indices / 100 == 2, {2, 0.5}), 0.1f);

  Matrix<float> atoms(grid.size() / 4, 7);
  Vector::Map(atoms.values.data(), atoms.values.size()).setRandom();
  const BoxConstraints bounds = BoxConstraints::make_unbounded(2 * grid.size());
  DictionaryParameterization dictionary(atoms, grid, true, make_random_image(grid), bounds);
  ParameterizedTerm code_term(term, dictionary);
  check_derivatives(code_term, Vector::Random(14));

  Matrix<int> labels(40, 48);
  for (Index row = 5; row < 30; ++row) std::fill_n(&labels(row, 7), row, 1 + row / 17);
  const LabelBasis basis(labels, refine_grid(grid, 2), grid);
  RegionParameterization regions(basis, view_complex(make_random_image(grid)), bounds);
  ParameterizedTerm region_term(term, regions);
  check_derivatives(region_term, Vector::Random(regions.get_bounds().lower.size()));
  const IrlsState state;
  LabelRegularizer label_term(basis, make_random_image(grid), state);
  check_derivatives(label_term, make_random_image(grid));
}

TEST_CASE("the minimizer finds a constrained minimum and reports why it stopped") {
  DiagonalQuadraticTerm term(Vector{{-1, 0.5, 3}}, Vector{{2, 1, 4}});
  const BoxConstraints bounds{Vector::Zero(3), Vector::Ones(3)};
  ConjugateGradientStep conjugate_gradients({});
  LevenbergMarquardtStep levenberg_marquardt;
  for (StepStrategy* strategy :
       std::initializer_list<StepStrategy*>{&conjugate_gradients, &levenberg_marquardt}) {
    Vector x = Vector::Constant(3, 0.9f);
    CHECK(minimize_gauss_newton(term, bounds, *strategy, {.max_iterations = 1}, x)
              .termination_reason == TerminationReason::max_iterations);
    const GaussNewtonSummary summary =
        minimize_gauss_newton(term, bounds, *strategy, {.cost_tolerance = 1e-6}, x);
    CHECK(summary.termination_reason != TerminationReason::max_iterations);
    CHECK(summary.cost == doctest::Approx(9));
    CHECK((x - Vector{{0, 0.5, 1}}).norm() < 1e-3);
  }
}
