#include "inverse/objective/nuisance_elimination.hpp"

#include "inverse/objective/residual_block.hpp"

namespace sparsetomo {
namespace {

auto view_readings(Eigen::MatrixXcf& data) {
  return Vector::Map(reinterpret_cast<float*>(data.data()), 2 * data.size());
}

}  // namespace

void NuisanceElimination::update_columns(Index index, const ResidualBlock& block, Models models) {
  Columns& columns = columns_[index] = {};
  const Index row_count = 2 * block.predicted.size();
  for (Index first = 0; const auto& model : models) {
    NuisanceModel::Jacobian jacobian = model->compute_jacobian(block);
    for (const Index parameter : jacobian.parameters)
      columns.parameters.push_back(first + parameter);
    first += model->get_parameter_count();
    if (jacobian.parameters.empty()) continue;
    jacobian.columns.array().colwise() *=
        block.frequency.weights.reshaped().cast<Complex32>().array();
    columns.values.conservativeResize(row_count, columns.parameters.size());
    columns.values.rightCols(jacobian.columns.cols()).reshaped() = view_readings(jacobian.columns);
  }
  if (!columns.parameters.empty())
    columns.gram = multiply_transposed(columns.values, columns.values);
}

double NuisanceElimination::estimate_parameters(Models models,
                                                std::span<const float> inverse_variances,
                                                std::vector<Eigen::MatrixXcf>& residuals) {
  Vector absorbed;
  for (const auto& model : models) {
    absorbed.conservativeResize(absorbed.size() + model->get_parameter_count());
    absorbed.tail(model->get_parameter_count()) = model->get_absorbed_parameters();
  }
  if (absorbed.size() > 0) {
    Eigen::MatrixXf system = Eigen::MatrixXf::Identity(absorbed.size(), absorbed.size());
    for (Index index = 0; Columns& columns : columns_) {
      columns.inverse_variance = inverse_variances[index++];
      if (!columns.parameters.empty())
        system(columns.parameters, columns.parameters) += columns.inverse_variance * columns.gram;
    }
    system.diagonal() *= 1 + 1e-5f;  // Columns may be dependent to rounding error.
    system_ = CholeskyFactor(std::move(system));
  }
  estimate_ = subtract_explained(residuals, absorbed);
  return (absorbed + estimate_).squaredNorm();
}

Vector NuisanceElimination::subtract_explained(std::vector<Eigen::MatrixXcf>& weighted_data,
                                               const Vector& absorbed) const {
  if (absorbed.size() == 0 || !system_.is_valid()) return Vector::Zero(absorbed.size());
  Vector theta = -absorbed;
  for (Index index = 0; index < std::ssize(columns_); ++index) {
    const Columns& columns = columns_[index];
    if (columns.parameters.empty()) continue;
    const Vector projection = columns.values.transpose() * view_readings(weighted_data[index]);
    theta(columns.parameters) += columns.inverse_variance * projection;
  }
  theta = system_.solve(theta);
  for (Index index = 0; index < std::ssize(columns_); ++index) {
    const Columns& columns = columns_[index];
    if (columns.parameters.empty()) continue;
    view_readings(weighted_data[index]) -= columns.values * Vector(theta(columns.parameters));
  }
  return theta;
}

}  // namespace sparsetomo
