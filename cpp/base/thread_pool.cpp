#include "base/thread_pool.hpp"

#include <algorithm>
#include <system_error>
#include <utility>

#include "base/buffer.hpp"

namespace widemargin {
namespace {

constexpr std::chrono::milliseconds kWatchInterval{50};
// Waking a sleeping thread takes longer than many of the solver's gaps between two loops.
constexpr std::chrono::microseconds kSpin{1500};

thread_local int nesting = 0;

}  // namespace

struct ThreadPool::Loop {
  const std::function<void(Index)>& body;
  const Index count;
  const int depth;
  Index started = 0;
  Index finished = 0;
};

ThreadPool::ThreadPool(int threads, Watcher watcher)
    : threads_(threads), watcher_(std::move(watcher)), next_watch_(Clock::now() + kWatchInterval) {}

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
    announce();
  }
  for (auto& worker : workers_) worker.join();
}

void ThreadPool::for_each(Index count, const std::function<void(Index)>& body) {
  if (threads_ <= 1 || count <= 1) {
    for (Index i = 0; i < count; ++i) {
      check();
      body(i);
    }
    return;
  }
  Loop loop{body, count, nesting + 1};
  std::unique_lock lock(mutex_);
  start_workers((loop.depth > 1 ? threads_ : std::min(threads_, count)) - 1);
  loops_.push_back(&loop);
  announce();
  while (loop.finished < count) {
    if (!help(lock, &loop)) idle(lock);
  }
  std::erase(loops_, &loop);
  if (error_) std::rethrow_exception(error_);
}

void ThreadPool::for_ranges(Index count, Index size,
                            const std::function<void(Index, Index)>& body) {
  for_each(ceil_div(count, size), [&](Index piece) {
    const Index first = piece * size;
    body(first, first + std::min(size, count - first));
  });
}

void ThreadPool::check() {
  watch();
  if (!failed_) return;
  const std::lock_guard lock(mutex_);
  std::rethrow_exception(error_);
}

void ThreadPool::advance(double fraction) {
  const std::lock_guard lock(mutex_);
  progress_ += fraction;
}

void ThreadPool::start_workers(Size count) {
  try {
    while (std::ssize(workers_) < count) workers_.emplace_back([this] { serve(); });
  } catch (const std::system_error&) {
    // The system has no more threads to give. Those that we have do the same work.
  }
}

void ThreadPool::serve() {
  std::unique_lock lock(mutex_);
  while (!closing_) {
    if (!help(lock, nullptr)) idle(lock);
  }
}

// Runs one piece of the outermost loop that has any left. A thread that waits for a loop of its
// own takes only that loop or deeper ones, so it never re-enters the work that it is part of.
bool ThreadPool::help(std::unique_lock<std::mutex>& lock, const Loop* own) {
  const auto open = std::ranges::find_if(loops_, [own](const Loop* loop) {
    return loop->started < loop->count && (!own || loop == own || loop->depth > own->depth);
  });
  if (open == loops_.end()) return false;
  Loop& loop = **open;
  const Index piece = loop.started++;
  lock.unlock();
  const int outer = std::exchange(nesting, loop.depth);
  try {
    watch();
    if (!failed_) loop.body(piece);
  } catch (...) {
    fail(std::current_exception());
  }
  nesting = outer;
  lock.lock();
  if (++loop.finished == loop.count) announce();
  return true;
}

void ThreadPool::idle(std::unique_lock<std::mutex>& lock) {
  const unsigned seen = epoch_;
  lock.unlock();
  watch();
  for (const auto end = Clock::now() + kSpin; epoch_ == seen && Clock::now() < end;) {
    std::this_thread::yield();
  }
  lock.lock();
  changed_.wait_for(lock, kWatchInterval, [&] { return epoch_ != seen; });
}

void ThreadPool::announce() {
  ++epoch_;
  changed_.notify_all();
}

void ThreadPool::watch() {
  if (std::this_thread::get_id() != caller_ || failed_ || Clock::now() < next_watch_) return;
  std::unique_lock lock(mutex_);
  const double progress = std::min(progress_, 1.0);
  lock.unlock();
  try {
    watcher_(progress);
  } catch (...) {
    fail(std::current_exception());
  }
  next_watch_ = Clock::now() + kWatchInterval;
}

void ThreadPool::fail(std::exception_ptr error) {
  const std::lock_guard lock(mutex_);
  if (!error_) error_ = std::move(error);
  failed_ = true;
}

}  // namespace widemargin
