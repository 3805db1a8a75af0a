// Working images, and the check of the images that callers give.
#pragma once

#include "runtime/require.hpp"
#include "sparsetomo/imaging.hpp"

namespace sparsetomo::imaging {

using Plane = Matrix<float>;
using Planes = Channels<float>;

/// Refuses what is not 1 to `max_channel_count` channels of one shape, or is too large to work on
/// once it is enlarged by `factor`.
template <class T>
void check_channels(const Channels<T>& channels, std::string_view name, Index max_channel_count,
                    Index factor = 1) {
  require(!channels.empty() && !channels[0].empty(), name, " is empty");
  require(std::ssize(channels) <= max_channel_count, name, " has ", channels.size(),
          " channels, and the limit is ", max_channel_count);
  const Index rows = channels[0].rows, cols = channels[0].cols;
  for (const auto& channel : channels) {
    require(rows > 0 && channel.rows == rows && channel.cols == cols &&
                std::ssize(channel.values) == rows * cols,
            name, " must have rows x cols values, and one shape, in every channel");
  }
  require(rows * cols * factor * factor <= kMaxPixels, name, " would give ", rows * factor, " x ",
          cols * factor, " pixels, and the limit is ", kMaxPixels, " in all");
  // The iterates, and the mirrored copies and sums of the prior, come to about a dozen numbers.
  require_memory(
      6.0 * sizeof(T) * (channels.size() + 1) * (rows * factor + 64) * (cols * factor + 64), name);
}

}  // namespace sparsetomo::imaging
