// Assertions that doctest lacks.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <complex>
#include <stdexcept>
#include <string>
#include <vector>

/// Checks that `call` throws an Error whose message contains `substring`.
template <class Error = std::invalid_argument, class Call>
void expect_throws(const std::string& substring, Call call) {
  CAPTURE(substring);
  try {
    call();
    FAIL_CHECK("no exception was thrown");
  } catch (const Error& error) {
    const std::string message = error.what();
    CHECK_MESSAGE(message.find(substring) != std::string::npos, message);
  }
}

/// The largest magnitude of a difference between corresponding entries; NaN if any is NaN.
template <class T>
double compute_max_difference(const std::vector<T>& actual, const std::vector<T>& expected) {
  REQUIRE(actual.size() == expected.size());
  double maximum = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double difference = std::abs(actual[i] - expected[i]);
    if (std::isnan(difference)) return difference;
    maximum = std::max(maximum, difference);
  }
  return maximum;
}
