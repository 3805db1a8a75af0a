// Times three reconstructions at each of the given thread counts, and checks that their results
// are identical. Prints tab-separated rows.
//   bench_threads [large] [plane] [volume] 1 2 4 8 16
#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <map>
#include <string>

#include "sparsetomo/forward.hpp"
#include "sparsetomo/reconstruct.hpp"

using namespace sparsetomo;

namespace {

struct Scene {
  Setup setup;
  Grid grid;
  std::array<double, 2> permittivities;
};

/// Dipoles along the vertical and the azimuth, in turn, on four stacked rings.
Dipoles make_dipoles(Index count_per_ring, double radius) {
  Dipoles dipoles;
  for (const double height : {-0.6, -0.2, 0.2, 0.6}) {
    for (const Point point : ring(count_per_ring, radius, height)) {
      const bool is_vertical = dipoles.positions.size() % 2 == 0;
      dipoles.positions.push_back({point.x, point.y, height * radius});
      dipoles.axes.push_back(is_vertical ? Point{0, 0, 1}
                                         : Point{-point.y / radius, point.x / radius});
    }
  }
  return dipoles;
}

std::map<std::string, Scene> make_scenes() {
  const Dipoles dipoles = make_dipoles(12, 0.3);
  return {{"large",
           {{{3e9}, LineSources{ring(96, 3)}, ring(192, 3)}, Grid::square(192, 2), {1.08, 1.05}}},
          {"plane",
           {{{1.2e9}, LineSources{ring(32, 3)}, ring(64, 3)}, Grid::square(128, 2), {1.3, 1.2}}},
          {"volume",
           {{.frequencies = {2.5e9},
             .transmitters = dipoles,
             .receivers = dipoles.positions,
             .receiver_axes = dipoles.axes},
            Grid::cube(32, 0.2),
            {2, 1.5}}}};
}

/// Two irregular objects, with 3 % noise.
Measurement simulate_scene(const Scene& scene) {
  const Grid& grid = scene.grid;
  const double half_side = grid.nx * grid.pixel / 2;
  Maps maps{{grid.get_row_count(), grid.nx, 1.0}};
  for (Index pixel = 0; pixel < grid.size(); ++pixel) {
    const Point point = grid.position(pixel / grid.nx, pixel % grid.nx);
    for (const int object : {0, 1}) {
      const double sign = object ? 1 : -1;
      const double x = point.x / half_side - 0.33 * sign, y = point.y / half_side - 0.26 * sign;
      const double angle = std::atan2(y, x) + object;
      const double outline = 0.29 + 0.05 * std::cos(2 * angle) + 0.03 * std::sin(3 * angle + 1);
      const double depth = (outline - std::hypot(x, y, point.z / half_side)) * grid.nx / 2;
      maps.permittivity.values[pixel] +=
          (scene.permittivities[object] - 1) * std::clamp(depth + 0.5, 0.0, 1.0);
    }
  }
  return simulate(maps, grid, scene.setup, {.noise = 0.03});
}

/// Returns whether all results are identical.
bool measure_scaling(const std::string& name, const Scene& scene,
                     const std::vector<int>& thread_counts) {
  using Clock = std::chrono::steady_clock;
  const Measurement data = simulate_scene(scene);
  std::vector<double> first_image;
  double first_seconds = 0;
  bool are_identical = true;
  for (const int thread_count : thread_counts) {
    double seconds = INFINITY;
    Result result;
    for (const auto end = Clock::now() + std::chrono::seconds(2); Clock::now() < end;) {
      const auto start = Clock::now();
      result = reconstruct(data, {}, {}, {}, {thread_count, {}, {}});
      seconds = std::min(seconds, std::chrono::duration<double>(Clock::now() - start).count());
    }
    if (first_image.empty()) first_image = result.maps.permittivity.values, first_seconds = seconds;
    const bool is_identical = result.maps.permittivity.values == first_image;
    are_identical &= is_identical;
    std::printf("%s\t%d threads\t%.3f s\t%.2fx\tmisfit %.4f\t%s\n", name.c_str(), thread_count,
                seconds, first_seconds / seconds, result.misfit,
                is_identical ? "identical" : "DIFFERENT");
    std::fflush(stdout);
  }
  return are_identical;
}

}  // namespace

int main(int argument_count, char** arguments) {
  const std::map<std::string, Scene> scenes = make_scenes();
  std::map<std::string, Scene> chosen;
  std::vector<int> thread_counts;
  for (const std::string argument : std::span(arguments + 1, argument_count - 1)) {
    if (scenes.contains(argument)) {
      chosen.insert(*scenes.find(argument));
    } else if (const int count = std::atoi(argument.c_str()); count > 0) {
      thread_counts.push_back(count);
    } else {
      std::fprintf(stderr, "'%s' is neither a thread count nor large, plane or volume\n",
                   argument.c_str());
      return 2;
    }
  }
  if (thread_counts.empty()) thread_counts = {1, default_threads()};
  bool are_identical = true;
  for (const auto& [name, scene] : chosen.empty() ? scenes : chosen)
    are_identical &= measure_scaling(name, scene, thread_counts);
  return !are_identical;
}
