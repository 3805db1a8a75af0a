// Threads, progress and cancellation. A public call opens a RunScope on its Hooks; everything
// below it then uses the free functions, so no solver passes hooks around.
#pragma once

#include <functional>
#include <memory>

#include "sparsetomo/core.hpp"

namespace sparsetomo {

struct RunState;

/// Applies `hooks` to this thread until destroyed. A scope opened inside another with default
/// hooks changes nothing, so public calls may call each other.
class RunScope {
 public:
  explicit RunScope(const Hooks& hooks);
  ~RunScope();
  RunScope(const RunScope&) = delete;
  RunScope& operator=(const RunScope&) = delete;

 private:
  std::unique_ptr<RunState> state_;
  RunState* outer_;
};

/// Throws Cancelled if the call should stop. Cheap enough for once per iteration, on any thread.
void throw_if_cancelled();

/// Reports progress, if on the calling thread, and calls throw_if_cancelled.
void report_progress(std::string_view stage, Index done, Index total);

/// Threads that parallel_for may use here. A nested one shares those of the outermost one.
int get_thread_count();

/// This thread's number in the enclosing parallel_for, for indexing scratch space; else 0.
int get_thread_index();

/// Runs task(0) ... task(count - 1) in any order, and rethrows the first exception.
/// Results must not depend on which thread ran what: reduce per task, then in task order.
void parallel_for(Index count, const std::function<void(Index)>& task);

/// Runs task(begin, end) over consecutive ranges of `grain` items that cover [0, count).
void parallel_ranges(Index count, Index grain, const std::function<void(Index, Index)>& task);

}  // namespace sparsetomo
