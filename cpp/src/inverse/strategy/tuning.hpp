// The tuned constants of the default method. bench/tune_default.py searches them again on generated
// scenes; docs/sparse-method.md says what each stage does.
#pragma once

#include <map>
#include <string>

// clang-format off
#define SPARSETOMO_TUNING_CONSTANTS(define)                                                        \
  /* Continuation in frequency and from coarse to fine grids. */                                   \
  define(max_frequency_ratio, 1.6)         /* between consecutive stages */                        \
  define(max_convex_extent, 2.1)           /* wavelengths across a region with few local minima */ \
  define(image_pixels_per_wavelength, 16)  /* of the coarsest image grid */                        \
  define(min_image_pixel_count, 40)                                                                \
  define(field_pixels_per_wavelength, 6)                                                           \
  define(field_tolerance, 0.15)            /* times the root of the relative residual */           \
  /* The initial guess. Residuals are relative. */                                                 \
  define(max_warm_start_residual, 0.3)                                                             \
  define(search_pixels_per_wavelength, 5)                                                          \
  define(search_field_tolerance, 0.03)                                                             \
  define(search_max_iterations, 14)                                                                \
  define(search_stall_ratio, 0.9)                                                                  \
  define(search_noise_margin, 1.5)         /* the discrepancy principle's factor */                \
  define(search_min_residual, 0.04)                                                                \
  define(search_improvement_ratio, 0.9)    /* that a later candidate must reach */                 \
  define(max_model_error, 0.25)                                                                    \
  define(strong_phase_delay, 2)            /* radians */                                           \
  define(restart_noise_margin, 1.15)                                                               \
  define(complexity_exponent, 0.2)         /* of the total variation in a score */                 \
  define(max_physical_residual, 0.8)       /* an absorber of the right outline leaves less */      \
  define(sampling_level, 0.8)              /* of the sampling indicator's peak */                  \
  define(level_set_smoothing, 0.1)         /* wavelengths */                                       \
  define(level_set_sharpness, 8)                                                                   \
  define(level_set_delay_step, 2.5)        /* radians between initial values */                    \
  define(level_set_max_delay, 20)          /* radians */                                           \
  define(level_set_loss, 0.7)              /* nepers across the object in the first round */       \
  define(level_set_iterations, 3)          /* per round */                                         \
  /* The IRLS continuation. */                                                                     \
  define(prior_weight, 0.38)                                                                       \
  define(support_weight, 0.5)                                                                      \
  define(shared_edge_weight, 0.6)                                                                  \
  define(shared_edge_min_ratio, 0.003)                                                             \
  define(bound_penalty_weight, 2000)                                                               \
  define(min_coded_variation, 0.014)                                                               \
  define(min_texture_residual, 0.015)                                                              \
  define(half_texture_fraction, 0.17)                                                              \
  define(texture_weight, 60)                                                                       \
  define(irls_iterations, 13)                                                                      \
  define(linear_iterations, 30)                                                                    \
  define(linear_tolerance, 0.08)                                                                   \
  define(initial_epsilon, 0.05)                                                                    \
  define(final_epsilon, 4e-4)                                                                      \
  define(warm_start_epsilon, 0.25)                                                                 \
  define(tracking_iterations, 2)                                                                   \
  define(tracking_epsilon, 0.002)                                                                  \
  define(refinement_iterations, 7)                                                                 \
  define(refinement_epsilon, 0.02)                                                                 \
  /* The smooth component. Lengths are in wavelengths. */                                          \
  define(curvature_weight, 0.32)                                                                   \
  define(curvature_window, 0.3)                                                                    \
  define(smooth_epsilon, 0.01)                                                                     \
  define(smooth_initial_blur, 0.05)                                                                \
  define(smooth_iterations, 3)                                                                     \
  define(sharpness_window, 0.5)                                                                    \
  define(steepness_gain, 3.6)                                                                      \
  define(edge_spread_gain, 6.2)                                                                    \
  define(plateau_drop_gain, 1.1)                                                                   \
  define(edge_threshold, 6.2)                                                                      \
  define(ridge_width, 0.143)                                                                       \
  define(ridge_gain, 3.7)                                                                          \
  define(crest_slope_gain, 1.4)                                                                    \
  define(sampling_gain, 3.2)                                                                       \
  define(ridge_threshold, 10.8)                                                                    \
  define(min_shape_sharpness, 0.25)                                                                \
  define(min_component_weight, 0.2)        /* below which a component is not fitted */             \
  /* What volumes use in place of the constants with the same name. */                             \
  define(volume_field_pixels_per_wavelength, 8)                                                    \
  define(volume_min_image_pixel_count, 24)                                                         \
  /* The noise model. */                                                                           \
  define(initial_noise_floor, 0.04)                                                                \
  define(final_noise_floor, 0.003)                                                                 \
  define(image_degrees_of_freedom, 60)                                                             \
  define(white_variance_inflation, 1.5)                                                            \
  define(frequency_correlation, 0.5)      /* of model error, from 0 to 1 */                        \
  define(model_error_iterations, 4) /* until model error counts in full */                         \
  define(max_variance_growth, 8)                                                                   \
  define(max_independent_readings, 512)                                                            \
  /* The posterior. */                                                                             \
  define(posterior_weight, 6.5)                                                                    \
  define(posterior_texture_penalty, 35)                                                            \
  define(posterior_shape_weight, 20)                                                               \
  define(posterior_support_weight, 0.1)                                                            \
  define(posterior_epsilon, 0.01)                                                                  \
  define(posterior_window, 1)                                                                      \
  /* The object's own dispersion. bench/dispersive.py generates the scenes. */                     \
  define(relaxation_deviation, 0.5) /* of an increment, over the contrast */                       \
  define(background_dispersion_deviation, 2)                                                       \
  define(min_background_dispersion, 0.05) /* at which the object's is assumed */                   \
  define(dispersion_gain_deviation, 0.03)                                                          \
  define(min_dispersion_fraction, 0.01) /* that it explains of a residual */                       \
  /* Model selection. */                                                                           \
  define(min_loss_chi_squared, 45)                                                                 \
  define(min_loss_fraction, 0.03)          /* of the remaining chi squared */                      \
  define(model_error_inflation, 8)                                                                 \
  define(object_level, 0.05)               /* of the peak */                                       \
  define(min_feature_chi_squared, 25)                                                              \
  define(max_shape_count, 6)                                                                       \
  define(min_shape_chi_squared, 40)        /* that each further shape must gain */                 \
  define(shape_parameter_cost, 4)                                                                  \
  define(shape_excess, 0.12)               /* allowed chi squared, over the root of the data's */  \
  define(max_shape_residual, 0.07)         /* of the image, before a fit to the data */            \
  define(min_shape_gain, 0.1)                                                                      \
  define(outline_penalty, 0.02)                                                                    \
  define(shape_value_spread, 0.08)                                                                 \
  define(shape_residual_level, 0.4)
// clang-format on

namespace sparsetomo {

struct Tuning {
#define SPARSETOMO_DECLARE_CONSTANT(name, value) float name;
  SPARSETOMO_TUNING_CONSTANTS(SPARSETOMO_DECLARE_CONSTANT)
};

extern const Tuning& tuning;

/// For the tuning script only, and never during a solve: applies `changes`, and returns all values.
std::map<std::string, float> update_tuning(const std::map<std::string, float>& changes);

}  // namespace sparsetomo
