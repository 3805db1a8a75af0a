#include "kernels/fourier.hpp"

#include <algorithm>

#include "runtime/threads.hpp"
#include POCKETFFT_HEADER

namespace sparsetomo {

Index find_fast_length(Index length) {
  return 2 * pocketfft::detail::util::good_size_real(std::max<Index>(1, (length + 1) / 2));
}

void transform_symmetric(std::vector<Complex>& values, const ArrayShape& shape, int first_axis,
                         int second_axis) {
  const ArrayShape steps{1, shape[0], shape[0] * shape[1]};
  const pocketfft::stride_t strides{steps[0] * Index(sizeof(Complex)),
                                    steps[1] * Index(sizeof(Complex)),
                                    steps[2] * Index(sizeof(Complex)), sizeof(double)};
  for (int axis = 0; axis < 3; ++axis) {
    if (shape[axis] == 1) continue;
    throw_if_cancelled();
    pocketfft::shape_t extent{std::size_t(shape[0]), std::size_t(shape[1]), std::size_t(shape[2]),
                              2};
    auto* parts = reinterpret_cast<double*>(values.data());
    if ((axis == first_axis) == (axis == second_axis)) {
      pocketfft::dct(extent, strides, strides, {std::size_t(axis)}, 1, parts, parts, 1.0, false);
      continue;
    }
    // An odd sequence vanishes at both ends. Each odd axis contributes a factor of -i.
    extent[axis] -= 2;
    parts += 2 * steps[axis];
    if (extent[axis] > 0) {
      pocketfft::dst(extent, strides, strides, {std::size_t(axis)}, 1, parts, parts,
                     axis == first_axis ? -1.0 : 1.0, false);
    }
    for (Index i = 0; i < std::ssize(values); ++i) {
      if (i / steps[axis] % shape[axis] % (shape[axis] - 1) == 0) values[i] = 0;
    }
  }
}

Eigen::ArrayXXf compute_power_spectrum(Eigen::MatrixXcf values) {
  constexpr Index kEntryBytes = sizeof(std::complex<float>);
  const pocketfft::stride_t strides{kEntryBytes, values.rows() * kEntryBytes};
  pocketfft::c2c({std::size_t(values.rows()), std::size_t(values.cols())}, strides, strides, {0, 1},
                 true, values.data(), values.data(), 1.f);
  return values.cwiseAbs2();
}

}  // namespace sparsetomo
