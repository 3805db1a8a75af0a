// Nested parallel loops.
#include <doctest/doctest.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>

#include "runtime/threads.hpp"

using namespace sparsetomo;

TEST_CASE("nested loops run every task once") {
  const RunScope scope({5, {}, {}});
  std::vector<int> run_counts(3 * 7 * 11);
  for (int round = 0; round < 20; ++round) {
    parallel_for(3, [&](Index i) {
      parallel_for(7, [&](Index j) {
        parallel_for(11, [&](Index k) { ++run_counts[(i * 7 + j) * 11 + k]; });
      });
    });
  }
  CHECK(std::ranges::count(run_counts, 20) == std::ssize(run_counts));
}

TEST_CASE("idle threads take nested tasks, and their exceptions reach the caller") {
  if (!built_with_openmp()) return;
  const RunScope scope({4, {}, {}});
  const auto throw_on_other_thread = [](Index outer) {
    const auto owner = std::this_thread::get_id();
    parallel_for(outer == 1 ? 5000 : 0, [&](Index) {
      if (std::this_thread::get_id() != owner) throw std::range_error("nested");
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    });
  };
  CHECK_THROWS_AS(parallel_for(2, throw_on_other_thread), std::range_error);
  CHECK_NOTHROW(throw_if_cancelled());
}

TEST_CASE("cancellation stops nested loops") {
  std::atomic<int> run_count = 0;
  const RunScope scope({4, {}, [&] { return run_count > 10; }});
  const auto run_inner_loop = [&](Index) {
    parallel_for(5000, [&](Index) {
      ++run_count;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    });
  };
  CHECK_THROWS_AS(parallel_for(2, run_inner_loop), Cancelled);
  CHECK(run_count < 5000);
}
