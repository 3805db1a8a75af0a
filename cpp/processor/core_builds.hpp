// Compares the processor with the instruction sets that the core was compiled for. It is compiled
// for the baseline of the architecture, and runs before any code of the core.
#pragma once

#include <array>

struct CoreBuild {
  const char* instruction_set;
  /// A feature that this build requires and the processor lacks, or null.
  const char* missing_feature;
};

/// The builds of the core, from the lowest instruction set to the highest.
static auto list_core_builds() {
#ifdef __x86_64__
  __builtin_cpu_init();
#endif
  return std::array{
#include "core_builds.inc"
  };
}

/// A printf format, whose arguments are the members of a CoreBuild.
constexpr char kMissingFeatureFormat[] =
    "sparsetomo's build for the instruction set %s requires %s, which this processor lacks. "
    "Build it on this machine, or with the environment variable SPARSETOMO_ARCH=portable\n";
