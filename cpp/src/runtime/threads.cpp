#include "runtime/threads.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <exception>
#include <thread>
#include <utility>
#include <vector>

#include "runtime/cgroup.hpp"
#include "runtime/require.hpp"

#ifdef _OPENMP
#include <omp.h>
#include <pthread.h>
#endif

namespace sparsetomo {

using Clock = std::chrono::steady_clock;
// Python's callback takes the interpreter lock, which a busy thread may hold for 5 ms.
constexpr auto kPollInterval = std::chrono::milliseconds(50);
constexpr int kMaxThreads = 1024;

struct RunState {
  Hooks hooks;
  std::thread::id caller = std::this_thread::get_id();
  Clock::time_point next_poll{};
  std::atomic<bool> stopping = false;

  bool on_calling_thread() const { return std::this_thread::get_id() == caller; }
};

namespace {

thread_local RunState* current = nullptr;
thread_local int worker = -1;

// On an oversubscribed machine a loop waits a whole time slice for a thread that has no core,
// and a solve is thousands of short loops. After such a wait, short loops run on one thread.
constexpr auto kLongWait = std::chrono::milliseconds(1);
constexpr int kBackoffFactor = 30;
thread_local Clock::time_point oversubscribed_until{};

#ifdef _OPENMP
// Read at load time, as the OpenMP runtime reads it.
const bool kHasExplicitThreadCount = std::getenv("OMP_NUM_THREADS") != nullptr;

// libgomp's pool does not survive fork: a child would wait forever for threads that it lacks.
[[maybe_unused]] const int fork_handler =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);

/// One parallel_for, whose tasks any thread of the team may take.
class Loop {
 public:
  Loop(Index first, Index count, const std::function<void(Index)>& task)
      : next_(first), count_(count), task_(task) {}

  /// Runs `work` in the loop's RunScope unless a task has failed, and records its exception.
  template <class Work>
  void run_guarded(const Work& work) {
    RunState* const before = std::exchange(current, state_);
    try {
      if (!has_failed_) work();
    } catch (...) {
      if (!has_failed_.exchange(true)) failure_ = std::current_exception();
      if (state_ && is_outermost_) state_->stopping = true;
    }
    current = before;
  }

  void run_remaining_tasks() {
    for (Index i = next_++; i < count_ && !has_failed_; i = next_++) {
      run_guarded([&] {
        throw_if_cancelled();
        task_(i);
      });
    }
  }

  void rethrow_failure() {
    if (!failure_) return;
    if (state_ && is_outermost_) state_->stopping = false;
    std::rethrow_exception(failure_);
  }

 private:
  std::atomic<Index> next_;
  Index count_;
  const std::function<void(Index)>& task_;
  RunState* state_ = current;
  bool is_outermost_ = worker < 0;
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr failure_;
};

/// Spins until is_done(), then yields, and after a long wait sleeps. Only the calling thread may
/// poll the hook, so it keeps doing so.
template <class IsDone>
void wait_until(Loop& loop, const IsDone& is_done) {
  Clock::time_point began{};
  for (int spin_count = 1; !is_done(); ++spin_count) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
    if (spin_count % 128 != 0) continue;
    if (worker == 0) loop.run_guarded(throw_if_cancelled);
    if (spin_count == 128) began = Clock::now();
    if (Clock::now() < began + 2 * kLongWait) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
  }
}

void record_wait(Clock::duration wait) {
  if (wait > kLongWait)
    oversubscribed_until =
        Clock::now() + kBackoffFactor * std::min<Clock::duration>(wait, 10 * kLongWait);
}

/// The threads of an outermost loop. One that has run out of tasks takes those of nested loops. A
/// thread that waits for its own loop takes none, since they would share its scratch buffers.
class Team {
 public:
  explicit Team(int thread_count) : slots_(kMaxDepth * thread_count) {}

  int get_size() const { return slots_.size() / kMaxDepth; }
  bool has_idle_thread() const { return idle_count_.load(std::memory_order_relaxed) > 0; }

  /// Takes tasks of nested loops until all `thread_count` threads have finished the outermost one.
  void serve_nested_loops(Loop& outermost, int thread_count) {
    ++finished_count_, ++idle_count_;
    while (finished_count_ < thread_count) {
      wait_until(outermost, [&] { return open_count_ > 0 || finished_count_ == thread_count; });
      // Each thread begins at another slot, so that helpers spread over the loops.
      for (Index i = 0; i < std::ssize(slots_) && open_count_ > 0; ++i) {
        Slot& slot = slots_[(i + kMaxDepth * worker) % slots_.size()];
        if (!slot.loop.load(std::memory_order_relaxed)) continue;
        ++slot.helper_count;
        if (Loop* loop = slot.loop) {
          --idle_count_;
          loop->run_remaining_tasks();
          close_slot(slot);
          ++idle_count_;
        }
        --slot.helper_count;
      }
    }
  }

  void run_nested_loop(Loop& loop) {
    static thread_local int depth = 0;
    if (depth == kMaxDepth) return loop.run_remaining_tasks();
    Slot& slot = slots_[kMaxDepth * worker + depth++];
    ++open_count_;
    slot.loop = &loop;
    const auto opened = Clock::now();
    loop.run_remaining_tasks();
    close_slot(slot);
    const auto finished = Clock::now();
    wait_until(loop, [&] { return slot.helper_count == 0; });
    --depth;
    // Tasks are of similar size, so a far longer wait means that a helper lost its core.
    record_wait(Clock::now() - finished - 2 * (finished - opened));
  }

 private:
  static constexpr int kMaxDepth = 4;
  static constexpr std::size_t kCacheLineBytes = 64;

  struct alignas(kCacheLineBytes) Slot {
    std::atomic<Loop*> loop = nullptr;
    std::atomic<int> helper_count = 0;
  };

  void close_slot(Slot& slot) {
    if (slot.loop.exchange(nullptr)) --open_count_;
  }

  std::vector<Slot> slots_;  // (thread, depth)
  alignas(kCacheLineBytes) std::atomic<int> idle_count_ = 0;
  alignas(kCacheLineBytes) std::atomic<int> open_count_ = 0;
  std::atomic<int> finished_count_ = 0;
};

thread_local Team* current_team = nullptr;

// The whole team starts even for two tasks: they may hold nested loops, and libgomp ends the
// threads that a smaller team does not use.
void run_outermost_loop(Index first, Index count, const std::function<void(Index)>& task) {
  Team team(get_thread_count());
  Loop loop(first + team.get_size(), count, task);
  const auto opened = Clock::now();
  std::atomic<Clock::time_point> last_arrival = opened;
  Clock::time_point finished;
#pragma omp parallel num_threads(team.get_size())
  {
    worker = omp_get_thread_num();
    current_team = &team;
    const int thread_count = omp_get_num_threads();
    if (worker > 0) last_arrival = Clock::now();
    // Thread t always begins with task t, so repeated short loops find their data in its cache.
    for (Index i = first + worker; i < std::min(count, first + team.get_size()); i += thread_count)
      loop.run_guarded([&] { task(i); });
    loop.run_remaining_tasks();
    team.serve_nested_loops(loop, thread_count);
    if (worker == 0) finished = Clock::now();
    worker = -1;
    current_team = nullptr;
  }
  record_wait(std::max(last_arrival.load() - opened, Clock::now() - finished));
  loop.rethrow_failure();
}

void run_loop(Index count, const std::function<void(Index)>& task) {
  Index first = 0;
  const auto run_next_task = [&] {
    if (first > 0) throw_if_cancelled();
    task(first++);
  };
  while (current_team && first < count && !current_team->has_idle_thread()) run_next_task();
  if (first == count) return;
  if (const auto began = Clock::now(); began < oversubscribed_until) {
    while (first < count && Clock::now() < began + 4 * kLongWait) run_next_task();
  }
  if (first == count - 1) run_next_task();
  if (first == count) return;
  if (!current_team) return run_outermost_loop(first, count, task);
  Loop loop(first, count, task);
  current_team->run_nested_loop(loop);
  loop.rethrow_failure();
}
#endif

}  // namespace

bool built_with_openmp() {
#ifdef _OPENMP
  return true;
#else
  return false;
#endif
}

int default_threads() {
#ifdef _OPENMP
  // OMP_NUM_THREADS overrides the quota. More threads than the quota would all be throttled.
  static const double quota = std::ceil(read_cgroup_cpu_quota());
  const int threads = omp_get_max_threads();
  return kHasExplicitThreadCount || threads <= quota ? threads : static_cast<int>(quota);
#else
  return 1;
#endif
}

RunScope::RunScope(const Hooks& hooks) : outer_(current) {
  require(hooks.threads >= 0 && hooks.threads <= kMaxThreads, "threads must be from 1 to ",
          kMaxThreads, ", not ", hooks.threads);
  if (outer_ && hooks.threads == 0 && !hooks.progress && !hooks.cancelled) return;
  state_ = std::make_unique<RunState>();
  state_->hooks = hooks;
  current = state_.get();
}

RunScope::~RunScope() { current = outer_; }

void throw_if_cancelled() {
  if (!current) return;
  if (current->stopping) throw Cancelled();
  if (!current->hooks.cancelled || !current->on_calling_thread()) return;
  const auto now = Clock::now();
  if (now < current->next_poll) return;
  current->next_poll = now + kPollInterval;
  if (current->hooks.cancelled()) throw Cancelled();
}

void report_progress(std::string_view stage, Index done, Index total) {
  if (current && current->hooks.progress && current->on_calling_thread()) {
    current->hooks.progress(stage, done, total);
  }
  throw_if_cancelled();
}

int get_thread_count() {
#ifdef _OPENMP
  const int requested = current ? current->hooks.threads : 0;
  if (current_team && requested != 1) return current_team->get_size();
  return requested > 0 ? requested : default_threads();
#else
  return 1;
#endif
}

int get_thread_index() { return get_thread_count() > 1 ? std::max(worker, 0) : 0; }

void parallel_for(Index count, const std::function<void(Index)>& task) {
#ifdef _OPENMP
  if (count > 1 && get_thread_count() > 1) return run_loop(count, task);
#endif
  for (Index i = 0; i < count; ++i) {
    if (i > 0) throw_if_cancelled();
    task(i);
  }
}

void parallel_ranges(Index count, Index grain, const std::function<void(Index, Index)>& task) {
  if (count > 0 && count <= grain) return task(0, count);
  parallel_for((count + grain - 1) / grain,
               [&](Index i) { task(i * grain, std::min(count, (i + 1) * grain)); });
}

}  // namespace sparsetomo
