// The linear operators against direct sums and their own adjoints.
#include <doctest/doctest.h>

#include "geometry/resampler.hpp"
#include "kernels/convolution.hpp"

using namespace sparsetomo;

TEST_CASE("convolution equals the direct sum") {
  const std::pair<ArrayShape, int> cases[] = {{{1, 1, 1}, 1},  {{7, 1, 1}, 1},  {{31, 17, 1}, 1},
                                              {{5, 13, 1}, 2}, {{8, 8, 1}, 2},  {{4, 7, 5}, 3},
                                              {{3, 1, 1}, 3},  {{70, 3, 1}, 1}, {{2, 125, 1}, 2}};
  for (const auto& [shape, component_count] : cases) {
    const Index size = shape[0] * shape[1] * shape[2];
    const ArrayShape strides{1, shape[0], shape[0] * shape[1]};
    ConvolutionKernel kernel{shape, component_count, {}};
    for (int entry = 0; entry < component_count * (component_count + 1) / 2; ++entry) {
      const Eigen::VectorXcd values = Eigen::VectorXcd::Random(size);
      kernel.entries.emplace_back(values.begin(), values.end());
    }
    const Eigen::VectorXcf x = Eigen::VectorXcf::Random(component_count * size);
    Eigen::VectorXcf expected = Eigen::VectorXcf::Zero(x.size());
    for (Index p = 0; p < x.size(); ++p) {
      for (Index q = 0; q < x.size(); ++q) {
        const int c = p / size, d = q / size;
        Index index = 0;
        float sign = 1;
        for (int axis = 0; axis < 3; ++axis) {
          const Index offset =
              p % size / strides[axis] % shape[axis] - q % size / strides[axis] % shape[axis];
          index += std::abs(offset) * strides[axis];
          if ((axis == c) != (axis == d)) sign *= (offset > 0) - (offset < 0);
        }
        expected[p] += sign * Complex32(kernel.entries[kernel.get_entry_index(c, d)][index]) * x[q];
      }
    }
    FieldArray out(x.size(), 1);
    Convolution(kernel).apply(FieldArray(x).get_block(0), out.get_block(0));
    CAPTURE(size);
    CHECK((out.to_matrix() - expected).norm() < 1e-5 * expected.norm());
  }
}

TEST_CASE("band-limited resampling keeps the integral and has its adjoint") {
  for (const Grid& fine : {Grid{29, 37, 0.01}, Grid{19, 17, 0.01, {}, {}, 23}}) {
    const Grid coarse = make_field_grid(fine, 16);
    const Resampler resampler = Resampler::make_band_limited(fine, coarse);
    const Image x = Image::Random(fine.size()).array() + 0.1f, y = Image::Random(coarse.size());
    CHECK(compute_real_dot(y, resampler.apply(x)) ==
          doctest::Approx(compute_real_dot(resampler.apply_adjoint(y), x)).epsilon(1e-3));
    CHECK(std::pow(coarse.pixel / fine.pixel, fine.get_rank()) * resampler.apply(x).sum().real() ==
          doctest::Approx(x.sum().real()).epsilon(1e-3));
  }
}
