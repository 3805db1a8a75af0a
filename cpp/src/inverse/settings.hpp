#pragma once

#include "sparsetomo/reconstruct.hpp"

namespace sparsetomo {

/// A method's options: the user's, checked against the method's list, over the defaults.
/// Flags are read as bool, counts as int, numbers as double, dictionaries as Matrix<float>.
class Settings {
 public:
  Settings(const MethodInfo& method, const Options& given);

  /// Null where the user gave none and there is no default.
  template <class T>
  const T* find(const std::string& name) const {
    const auto found = values_.find(name);
    return found == values_.end() ? nullptr : &std::get<T>(found->second);
  }

  template <class T>
  T get_or(const std::string& name, T fallback) const {
    const T* value = find<T>(name);
    return value ? *value : fallback;
  }

  /// For an option that has a default.
  template <class T>
  const T& get(const std::string& name) const {
    return std::get<T>(values_.at(name));
  }

  /// Multiplies a number, if it is set.
  void scale_number(const std::string& name, double factor) {
    if (const double* value = find<double>(name)) values_[name] = *value * factor;
  }

 private:
  Options values_;
};

/// The options that several methods take.
OptionInfo make_lossy_option();
OptionInfo make_iterations_option();
OptionInfo make_noise_option();

}  // namespace sparsetomo
