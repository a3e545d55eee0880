#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "base/types.hpp"

namespace widemargin {

// The threads of one call into the engine. They start on first need and end with the call, so
// small problems pay nothing and a fork finds no thread to lose.
//
// Loops nest: a thread with nothing left in an outer loop helps with the inner loops of the others.
// Callers cut work into pieces by its size alone, so results never depend on the thread count.
class ThreadPool {
 public:
  // Runs on the calling thread every few hundredths of a second, with the finished fraction.
  // It stops the work by throwing.
  using Watcher = std::function<void(double)>;

  ThreadPool(int threads, Watcher watcher);
  ~ThreadPool();

  // Calls body(0) ... body(count - 1), and rethrows the first exception from any thread.
  void for_each(Index count, const std::function<void(Index)>& body);

  // Calls body(first, end) for each run of `size` of the numbers below `count`.
  void for_ranges(Index count, Index size, const std::function<void(Index, Index)>& body);

  // Throws if the work has been stopped. Long computations call it every few milliseconds.
  void check();

  void advance(double fraction);

 private:
  using Clock = std::chrono::steady_clock;
  struct Loop;

  void start_workers(Size count);
  void serve();
  bool help(std::unique_lock<std::mutex>& lock, const Loop* own);
  void idle(std::unique_lock<std::mutex>& lock);
  void announce();
  void watch();
  void fail(std::exception_ptr error);

  const int threads_;
  const Watcher watcher_;
  const std::thread::id caller_ = std::this_thread::get_id();
  Clock::time_point next_watch_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<unsigned> epoch_ = 0;
  std::vector<Loop*> loops_;
  std::vector<std::thread> workers_;
  std::exception_ptr error_;
  std::atomic<bool> failed_ = false;
  double progress_ = 0;
  bool closing_ = false;
};

}  // namespace widemargin
