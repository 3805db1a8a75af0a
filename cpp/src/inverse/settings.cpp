#include "inverse/settings.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/require.hpp"

namespace sparsetomo {
namespace {

OptionValue validate_number(const OptionInfo& option, const OptionValue& value) {
  const int* integer = std::get_if<int>(&value);
  require(integer || std::holds_alternative<double>(value), option.name, " must be a number");
  const double number = integer ? *integer : std::get<double>(value);
  require(number >= option.minimum && number <= option.maximum, option.name, " must be from ",
          option.minimum, " to ", option.maximum, ", not ", number);
  if (option.type == OptionType::number) return number;
  require(number == std::floor(number), option.name, " must be a whole number, not ", number);
  return static_cast<int>(number);
}

OptionValue validate_option(const OptionInfo& option, const OptionValue& value) {
  switch (option.type) {
    case OptionType::flag:
      require(std::holds_alternative<bool>(value), option.name, " must be true or false");
      return value;
    case OptionType::text:
      require(std::holds_alternative<std::string>(value), option.name, " must be text");
      return value;
    case OptionType::dictionary: {
      const auto* matrix = std::get_if<Matrix<float>>(&value);
      require(
          matrix && !matrix->empty() && std::ssize(matrix->values) == matrix->rows * matrix->cols,
          option.name, " must be a matrix with one atom a column");
      require(std::ranges::all_of(matrix->values, [](float x) { return std::isfinite(x); }),
              option.name, " holds NaN or infinity");
      return value;
    }
    case OptionType::regions:
      require(std::holds_alternative<Regions>(value), option.name, " must be integer labels");
      return value;
    case OptionType::denoiser: {
      const auto* denoiser = std::get_if<Denoiser>(&value);
      require(denoiser && denoiser->apply, option.name, " must be a function");
      return value;
    }
    default:
      return validate_number(option, value);
  }
}

}  // namespace

OptionInfo make_lossy_option() {
  return {"lossy",
          OptionType::flag,
          {},
          "Whether the object's conductivity differs from the background's."};
}

OptionInfo make_iterations_option() {
  return {"iterations", OptionType::count, {}, "Iterations with all frequencies.", 1, 1e6};
}

OptionInfo make_noise_option() {
  return {"noise", OptionType::number, {}, "The noise, as a fraction of the field's norm.", 0, 10};
}

Settings::Settings(const MethodInfo& method, const Options& given) {
  std::string names;
  for (const OptionInfo& option : method.options) {
    if (option.default_value) values_[option.name] = validate_option(option, *option.default_value);
    names += (names.empty() ? "" : ", ") + option.name;
  }
  for (const auto& [name, value] : given) {
    if (name == "method") continue;
    const auto option = std::ranges::find(method.options, name, &OptionInfo::name);
    require(option != method.options.end(), "method '", method.name, "' has no option '", name,
            "'; it takes ", names);
    values_[name] = validate_option(*option, value);
  }
}

}  // namespace sparsetomo
