#include "inverse/registry.hpp"

#include <algorithm>

#include "inverse/prior_knowledge.hpp"
#include "runtime/require.hpp"

// One line a method: the function that its file in methods/ defines. The first is the default.
// clang-format off
#define SPARSETOMO_METHODS(add) \
  add(make_sparse_method) \
  add(make_als_method) \
  add(make_back_propagation_method) \
  add(make_born_method) \
  add(make_rytov_method) \
  add(make_extended_born_method) \
  add(make_dbim_method) \
  add(make_csi_method) \
  add(make_mr_csi_method) \
  add(make_cs_eb_method) \
  add(make_som_method) \
  add(make_tikhonov_method) \
  add(make_tv_method) \
  /* end of the list */
// clang-format on

namespace sparsetomo {

#define SPARSETOMO_DECLARE(name) Method name();
#define SPARSETOMO_CALL(name) name(),
SPARSETOMO_METHODS(SPARSETOMO_DECLARE)

const std::vector<Method>& get_registered_methods() {
  static const std::vector<Method> all = [] {
    std::vector<Method> listed{SPARSETOMO_METHODS(SPARSETOMO_CALL)};
    for (Method& method : listed)
      std::ranges::copy(make_bound_options(), std::back_inserter(method.info.options));
    return listed;
  }();
  return all;
}

const Method& find_method(const Options& options) {
  const auto given = options.find("method");
  if (given == options.end()) return get_registered_methods().front();
  const auto* name = std::get_if<std::string>(&given->second);
  std::string names;
  for (const Method& method : get_registered_methods()) {
    if (name && *name == method.info.name) return method;
    names += (names.empty() ? "" : ", ") + method.info.name;
  }
  throw std::invalid_argument(
      join("unknown method '", name ? *name : "", "'; choose from ", names));
}

std::vector<MethodInfo> methods() {
  std::vector<MethodInfo> infos;
  for (const Method& method : get_registered_methods()) infos.push_back(method.info);
  return infos;
}

}  // namespace sparsetomo
