// Linear imaging problems, solved by coding each group of similar patches in its own dictionary.
// Thresholds follow from the data, so values may have any unit. Results do not depend on threads.
#pragma once

#include <cstdint>
#include <limits>

#include "sparsetomo/core.hpp"

namespace sparsetomo::imaging {

/// An image as one matrix a colour channel, or a scan as one a coil. All have one shape.
template <class T>
using Channels = std::vector<Matrix<T>>;

/// The most pixels in a result, and the most channels and coils in an input.
inline constexpr Index kMaxPixels = Index{1} << 26;
inline constexpr Index kMaxChannels = 16;
inline constexpr Index kMaxCoils = 128;

/// Fills the pixels where `known` is zero, whose values are ignored. The others are kept.
/// `known` has one mask for all channels, or one for each.
SPARSETOMO_API Channels<double> inpaint(const Channels<double>& image,
                                        const Channels<std::uint8_t>& known,
                                        const Hooks& hooks = {});

/// The values that a pixel can take.
struct Bounds {
  double lowest = -std::numeric_limits<double>::infinity();
  double highest = std::numeric_limits<double>::infinity();
};

/// An image 2, 3 or 4 times larger each way, whose factor x factor blocks have `image` as means.
SPARSETOMO_API Channels<double> superresolve(const Channels<double>& image, Index factor = 2,
                                             Bounds bounds = {}, const Hooks& hooks = {});

/// The image of centred Cartesian k-space that is zero where unsampled, with the scale of a
/// unitary transform. Several coils give the root of their sum of squares as magnitude.
SPARSETOMO_API Matrix<Complex> mri(const Channels<Complex>& kspace, const Hooks& hooks = {});

}  // namespace sparsetomo::imaging
