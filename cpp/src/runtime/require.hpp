#pragma once

#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace sparsetomo {

/// The parts, streamed into one string.
template <class... Parts>
std::string join(const Parts&... parts) {
  std::ostringstream text;
  text.precision(4);
  (text << ... << parts);
  return text.str();
}

/// Refuses bad input, with the joined parts as the message.
template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) throw std::invalid_argument(join(parts...));
}

/// Refuses work that needs more memory than is available. Call it before allocating.
void require_memory(double bytes, std::string_view purpose);

}  // namespace sparsetomo
