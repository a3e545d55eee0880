// Each distance routine on dense rows of 784 features, beside one core's peak for its instructions.
#include <chrono>
#include <cstdio>
#include <map>
#include <random>

#include "base/buffer.hpp"
#include "gram/host_gram.hpp"
#include "simd/dispatch.hpp"

using namespace widemargin;

namespace {

constexpr Index kRows = 1024, kWidth = 784;

// The best of some runs.
template <class Work>
double nanoseconds(Work work) {
  double best = 1e30;
  for (int run = 0; run < 15; ++run) {
    const auto start = std::chrono::steady_clock::now();
    work();
    const auto taken = std::chrono::steady_clock::now() - start;
    best = std::min(best, std::chrono::duration<double, std::nano>(taken).count());
  }
  return best;
}

// Features for each nanosecond, when one step's instructions run on 12 sums in registers.
#define PEAK(features, step)                                                                      \
  (12e6 * (features) / nanoseconds([] {                                                           \
     for (int i = 0; i < 1'000'000; ++i) {                                                        \
       asm volatile(".irp n,0,1,2,3,4,5,6,7,8,9,10,11\n" step "\n.endr" ::                        \
                        : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", \
                          "xmm9", "xmm10", "xmm11", "xmm12");                                     \
     }                                                                                            \
   }))

std::map<std::string, double> peaks([[maybe_unused]] const std::string& set) {
#ifdef __x86_64__
  if (set != "portable") asm volatile("vzeroall");
  if (set == "avx2") {
    return {
        {"small", PEAK(32,
                       "vpmaddubsw %%ymm14,%%ymm15,%%ymm12; vpmaddwd %%ymm14,%%ymm12,%%ymm12;"
                       "vpaddd %%ymm12,%%ymm\\n,%%ymm\\n")},
        {"bytes", PEAK(16, "vpmaddwd %%ymm14,%%ymm15,%%ymm12; vpaddd %%ymm12,%%ymm\\n,%%ymm\\n")},
        {"floats", PEAK(8, "vfmadd231ps %%ymm14,%%ymm15,%%ymm\\n")},
        {"doubles",
         PEAK(4, "vsubpd %%ymm14,%%ymm15,%%ymm12; vfmadd231pd %%ymm12,%%ymm12,%%ymm\\n")}};
  }
  if (set.starts_with("avx512")) {
    std::map<std::string, double> found{
        {"floats", PEAK(16, "vfmadd231ps %%zmm14,%%zmm15,%%zmm\\n")},
        {"doubles",
         PEAK(8, "vsubpd %%zmm14,%%zmm15,%%zmm12; vfmadd231pd %%zmm12,%%zmm12,%%zmm\\n")}};
    if (set == "avx512")
      found["small"] = found["bytes"] = PEAK(64, "vpdpbusd %%zmm14,%%zmm15,%%zmm\\n");
    return found;
  }
#endif
  return {};
}

struct Routine {
  const char* name;
  Quantity quantity;
  int levels;
  bool is_exact = false;
};

// The nanoseconds for one distance between rows of random levels.
double time_one(const Routine& routine) {
  std::mt19937 random(0);
  std::vector<double> values(Size{kRows} * kWidth);
  for (double& value : values) value = random() % routine.levels;
  HostGram gram({Dense<double>{values.data()}, kRows, kWidth});
  ThreadPool pool(1, [](double) {});
  const Coding& coding =
      routine.is_exact ? gram.exact(routine.quantity, pool) : gram.fast(routine.quantity, pool);
  const auto panel = coding.pack(numbers(0, kRows));
  const Block<float> out(kBatchRows, kRows);
  const std::vector<Index> batch = numbers(0, kBatchRows);
  return nanoseconds([&] { panel->measure(batch, out.rows()); }) / (kBatchRows * kRows);
}

}  // namespace

int main() {
  using enum Quantity;
  constexpr Routine kRoutines[] = {{"bits", sqeuclidean, 2},
                                   {"small", sqeuclidean, 128},
                                   {"bytes", sqeuclidean, 256},
                                   {"floats", sqeuclidean, 1 << 20},
                                   {"doubles", sqeuclidean, 1 << 20, true},
                                   {"L1 bytes", manhattan, 256},
                                   {"L1 floats", manhattan, 1 << 20},
                                   {"chi-squared floats", chi2, 1 << 20}};
  std::printf("| Instruction set | Routine | ns for one distance | Share of the peak |\n");
  std::printf("|---|---|---|---|\n");
  for (const std::string& set : simd::available()) {
    simd::select(set);
    const auto limits = peaks(set);
    for (const Routine& routine : kRoutines) {
      const double time = time_one(routine);
      std::printf("| %s | %s | %.2f | ", set.c_str(), routine.name, time);
      if (const auto peak = limits.find(routine.name); peak != limits.end()) {
        std::printf("%.0f%% ", 100 * kWidth / time / peak->second);
      }
      std::printf("|\n");
    }
  }
}
