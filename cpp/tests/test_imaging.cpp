// The linear imaging solvers, on sizes that no SIMD width or patch divides.
#include <cmath>
#include <sparsetomo/imaging.hpp>

#include "assertions.hpp"

using namespace sparsetomo;

namespace {

constexpr Index kRows = 27;
constexpr Index kCols = 35;

template <class T, class Value>
Matrix<T> make_image(Value value) {
  Matrix<T> image(kRows, kCols);
  for (Index i = 0; i < kRows * kCols; ++i) image.values[i] = value(i / kCols, i % kCols);
  return image;
}

void check_restoration(std::size_t channel_count) {
  const auto wave =
      make_image<double>([](Index y, Index x) { return std::sin(0.1 * x + 0.2 * y); });
  const auto known =
      make_image<std::uint8_t>([](Index y, Index x) { return (x + 2 * y) % 3 != 0; });
  const imaging::Channels<double> image(channel_count, wave);
  CHECK(compute_max_difference(imaging::inpaint(image, {known}).back().values, wave.values) < 0.3);
  const auto upsampled = imaging::superresolve(image, 3).back();
  CHECK(std::abs(upsampled(31, 61) - wave(10, 20)) < 0.1);
}

void check_mri(std::size_t coil_count) {
  // A Gaussian, without every third of its outer rows.
  const auto kspace = make_image<Complex>([](Index row, Index col) {
    const Index y = row - kRows / 2;
    const Index x = col - kCols / 2;
    return std::abs(y) > 9 && y % 3 == 0 ? 0 : std::exp(-(x * x + y * y) / 20.0);
  });
  const auto image = imaging::mri(imaging::Channels<Complex>(coil_count, kspace));
  CHECK(std::abs(image(kRows / 2, kCols / 2)) > 10 * std::abs(image(2, 2)));
}

}  // namespace

TEST_CASE("inpaint and superresolve restore a plane wave") {
  SUBCASE("one channel") { check_restoration(1); }
  SUBCASE("three channels") { check_restoration(3); }
}

TEST_CASE("mri centers the transform of a Gaussian") {
  SUBCASE("one coil") { check_mri(1); }
  SUBCASE("three coils") { check_mri(3); }
}
