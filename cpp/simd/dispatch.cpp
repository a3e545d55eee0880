#include "simd/dispatch.hpp"

#include <stdexcept>

#if defined(WIDEMARGIN_ARM) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace widemargin::simd {
namespace {

std::vector<Routines> detect() {
  std::vector<Routines> sets{kPortable};
#if defined(WIDEMARGIN_X86)
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi")) {
    sets.push_back(kAvx2);
  }
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl")) {
    sets.push_back(kAvx512);
    if (__builtin_cpu_supports("avx512vnni")) {
      Routines& vnni = sets.emplace_back(kAvx512);
      vnni.name = "avx512";
      vnni.integers = kAvx512Vnni;
    }
  }
#elif defined(WIDEMARGIN_ARM) && defined(__linux__)
  if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) sets.push_back(kNeon);
#elif defined(WIDEMARGIN_ARM) && defined(__APPLE__)
  sets.push_back(kNeon);
#endif
  return sets;
}

const std::vector<Routines> supported = detect();
const Routines* selected = &supported.back();

}  // namespace

std::vector<std::string> available() {
  std::vector<std::string> names;
  for (const Routines& set : supported) names.emplace_back(set.name);
  return names;
}

void select(const std::string& name) {
  for (const Routines& set : supported) {
    if (name == set.name) {
      selected = &set;
      return;
    }
  }
  throw std::invalid_argument("this processor cannot run the instruction set " + name);
}

const Routines& routines() { return *selected; }

}  // namespace widemargin::simd
