#include "inverse/strategy/tuning.hpp"

#include "runtime/require.hpp"

namespace sparsetomo {
namespace {

#define SPARSETOMO_INITIALIZE_CONSTANT(name, value) .name = float(value),
constinit Tuning current_tuning{SPARSETOMO_TUNING_CONSTANTS(SPARSETOMO_INITIALIZE_CONSTANT)};

}  // namespace

const Tuning& tuning = current_tuning;

std::map<std::string, float> update_tuning(const std::map<std::string, float>& changes) {
#define SPARSETOMO_NAME_CONSTANT(name, value) {#name, &current_tuning.name},
  const std::map<std::string, float*> constants{
      SPARSETOMO_TUNING_CONSTANTS(SPARSETOMO_NAME_CONSTANT)};
  for (const auto& [name, value] : changes) {
    require(constants.contains(name), "unknown tuning constant '", name, "'");
    *constants.at(name) = value;
  }
  std::map<std::string, float> values;
  for (const auto& [name, constant] : constants) values[name] = *constant;
  return values;
}

}  // namespace sparsetomo
