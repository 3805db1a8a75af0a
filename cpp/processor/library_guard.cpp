// A library cannot fail its own loading, so it exits with a message instead of raising SIGILL.
#include <cstdio>
#include <cstdlib>

#include "core_builds.hpp"

// 101 is the earliest priority available to a library, ahead of all its static initializers.
// The dynamic loader selects a build above the lowest only where the processor supports it.
__attribute__((constructor(101))) static void exit_if_processor_unsupported() {
  const CoreBuild lowest = list_core_builds().front();
  if (lowest.missing_feature) {
    std::fprintf(stderr, kMissingFeatureFormat, lowest.instruction_set, lowest.missing_feature);
    std::_Exit(EXIT_FAILURE);
  }
}
