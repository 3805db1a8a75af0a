// The method of Caiafa and Irastorza (2023), section 4.3. With Lambda = diag(D s) within
// the physical bounds,
//   min alpha^2 |(I - G_D Lambda) E - E^i|^2 + (1 - alpha^2) |G_S Lambda E - E^s|^2 + penalty |s|_1
// by turns over the total field E, in closed form, and over the code s, by FISTA.
// The lasso for s has the gradient of that cost at the fitted E, but the curvature that is left
// once E may follow. The fixed points are those of plain alternation, reached in far fewer sweeps.
#include <unordered_map>

#include "inverse/objective/penalty_form_term.hpp"
#include "inverse/parameterization/dictionary.hpp"
#include "inverse/parameterization/image_bounds.hpp"
#include "inverse/statistics/noise_model.hpp"
#include "inverse/strategy/continuation.hpp"
#include "optimization/gauss_newton.hpp"
#include "runtime/require.hpp"
#include "runtime/threads.hpp"
#include "sparse/working_set.hpp"

namespace sparsetomo {
namespace {

/// penalty |code|_1. The step strategy handles it exactly, so it needs no curvature.
struct L1Term final : ObjectiveTerm {
  double evaluate(const Vector& code) override {
    signs = code.cwiseSign();
    return penalty * code.lpNorm<1>();
  }
  void add_gradient(Vector& gradient) const override { gradient += penalty * signs; }
  void add_hessian_product(const Vector&, Vector&) const override {}
  void add_hessian_diagonal(Vector&) const override {}

  float penalty = 0;
  Vector signs;
};

/// The step in the code is a lasso. The step in the field is the evaluation of the data term.
class AlternatingMinimization final : private StepStrategy {
 public:
  AlternatingMinimization(const Problem& problem, const Matrix<float>& dictionary, bool lossy)
      : problem_(problem),
        bounds_(make_image_bounds(problem, problem.grid, lossy)),
        reference_(view_real(problem.reference)),
        atoms_(dictionary, problem.grid, lossy, reference_, bounds_),
        data_term_(problem, problem.settings.get<double>("alpha")),
        coded_term_(data_term_, atoms_),
        noise_(find_noise_level(problem)),
        code_(Vector::Zero(atoms_.get_atom_count())),
        image_(bounds_.project(view_real(problem.get_initial_image(problem.grid)))) {}

  LossTrial run() {
    run_frequency_continuation(problem_, 1, [&](Index count, bool is_last) {
      data_term_.set_frequency_count(count);
      if (count == 1 && problem_.start) encode_start();
      run_stage(is_last);
    });
    estimate_.image = view_complex(image_);
    estimate_.choices["weight"] = problem_.settings.get<double>("weight");
    if (noise_) estimate_.choices["noise"] = *noise_;
    return {estimate_, compute_loss_evidence(data_term_, data_term_.evaluate(image_),
                                             view_complex(image_ - reference_))};
  }

 private:
  /// A start has no code, so the first lasso is linearized at the image itself.
  void encode_start() {
    update_penalty();
    code_ = solve_lasso(reference_ - image_);
    image_ = atoms_.to_image(code_);
  }

  void run_stage(bool is_last) {
    constexpr double kStepTolerance = 0.02;
    const int* given = is_last ? problem_.settings.find<int>("iterations") : nullptr;
    GaussNewtonOptions options{.max_iterations = given ? *given : 40,
                               .stops_on_line_search_failure = !given,
                               .progress_stage = "als"};
    options.prepare_iteration = [&](int) { update_penalty(); };
    options.is_converged = [&](const IterationSummary&) {
      estimate_.history.push_back(
          std::sqrt(data_term_.compute_squared_residual() / data_term_.get_frequency_count()));
      const Vector previous = std::exchange(image_, coded_term_.get_image());
      return !given && !((image_ - previous).norm() >
                         (is_last ? 1 : 5) * kStepTolerance * (image_ - reference_).norm());
    };
    Objective objective{&coded_term_, &l1_term_};
    estimate_.choices["iterations"] =
        minimize_gauss_newton(objective, atoms_.get_bounds(), *this, options, code_)
            .iteration_count;
  }

  void update_penalty() {
    data_term_.evaluate(image_);
    // The image stands for a typical atom; before there is one, the gradient does.
    Vector typical = image_ - reference_;
    if (typical.isZero(0))
      typical = data_term_.compute_gradient(image_.size()).cwiseProduct(bounds_.compute_free_set());
    typical.normalize();
    atom_response_ = std::sqrt(typical.dot(data_term_.apply_hessian(typical)));
    const double variance = estimate_error_variance(problem_, data_term_.get_frequency_count(),
                                                    noise_, data_term_.compute_squared_residual());
    l1_term_.penalty =
        problem_.settings.get<double>("weight") * std::sqrt(variance) * atom_response_;
  }

  Vector compute_step(ObjectiveTerm&, const BoxConstraints&, const Vector& code) override {
    return solve_lasso(Vector::Zero(image_.size())) - code;
  }

  /// `offset` is the image of `code_` less the image where the data term was evaluated.
  Vector solve_lasso(const Vector& offset) const {
    constexpr double kTolerance = 0.05;  // At 0.2 the error is half as large again.
    if (!(atom_response_ > 0)) return code_;
    const Index count = code_.size();
    const Vector gradient = data_term_.compute_gradient(image_.size());
    sparse::Quadratic<float> lasso;
    lasso.signal_norm = std::sqrt(data_term_.get_frequency_count());
    lasso.correlate = [&](const sparse::Code<float>& code, float* out) {
      Vector dense(count);
      code.expand(dense.data(), count);
      const Vector change = offset + atoms_.apply_jacobian(dense - code_);
      Vector::Map(out, count) = -atoms_.apply_adjoint(gradient + data_term_.apply_hessian(change));
    };
    std::unordered_map<Index, PenaltyFormTerm::HessianFactors> cache;
    lasso.gram_rows = [&](std::span<const std::int32_t> set, Index first, sparse::Rows<float> out) {
      std::vector<PenaltyFormTerm::HessianFactors*> entries;
      for (const Index atom : set) entries.push_back(&cache[atom]);
      parallel_for(std::ssize(set), [&](Index i) {
        throw_if_cancelled();
        if (entries[i]->response.size() > 0) return;
        *entries[i] =
            data_term_.compute_hessian_factors(atoms_.apply_jacobian(Vector::Unit(count, set[i])));
      });
      parallel_for(std::ssize(set) - first, [&](Index i) {
        for (Index j = 0; j <= first + i; ++j)
          out[i][j] = entries[j]->response.dot(entries[first + i]->weighted_response);
      });
    };
    std::vector<float> norms(count);
    for (Index j = 0; j < count; ++j) norms[j] = atom_response_ * atoms_.get_atom_norm(j);
    sparse::Code<float> code;
    code.assign(code_.data(), count);
    sparse::LassoSolver<float>(norms, sparse::LassoMethod::fista,
                               {.tolerance = kTolerance, .max_iterations = 2000})
        .solve(lasso, l1_term_.penalty, code);
    Vector dense(count);
    code.expand(dense.data(), count);
    return dense;
  }

  const Problem& problem_;
  BoxConstraints bounds_;
  Vector reference_;
  DictionaryParameterization atoms_;
  PenaltyFormTerm data_term_;
  ParameterizedTerm coded_term_;
  L1Term l1_term_;
  std::optional<double> noise_;
  Vector code_, image_;
  float atom_response_ = 0;
  Estimate estimate_;
};

Estimate solve_alternating_least_squares(const Problem& problem) {
  const auto* given = problem.settings.find<Matrix<float>>("dictionary");
  require(given || problem.grid.get_rank() == 2,
          "the built-in dictionary of method 'als' is 2-D only: give a dictionary of volumes");
  return select_loss_model(problem, [&](bool lossy) {
    return AlternatingMinimization(problem, given ? *given : get_disc_dictionary(), lossy).run();
  });
}

}  // namespace

Method make_als_method() {
  return {{"als",
           "The paper's method: alternating least squares with a dictionary of whole images.",
           {{"alpha", OptionType::number, 0.1, "The weight of the state equation against the data.",
             0.001, 0.999},
            {"dictionary", OptionType::dictionary, {}, "Images of contrast; by default, of discs."},
            // The error is flat from 0.2 to 0.7 on simulated discs with 1 to 20 % noise.
            {"weight", OptionType::number, 0.4,
             "The l1 weight, in units of the noise times an atom's response.", 1e-6, 1e6},
            make_iterations_option(),
            make_noise_option(),
            make_lossy_option()}},
          solve_alternating_least_squares};
}

}  // namespace sparsetomo
