#pragma once

#include <string>
#include <type_traits>
#include <vector>

#include "simd/routines.hpp"

namespace widemargin::simd {

// The instruction sets that this build has and this processor runs, slowest first.
std::vector<std::string> available();

// Throws unless `name` is available. No work may be running.
void select(const std::string& name);

// The selected routines: the fastest, until another set is selected.
const Routines& routines();

template <class Real>
const Arithmetic<Real>& arithmetic() {
  if constexpr (std::is_same_v<Real, float>) {
    return routines().float32;
  } else {
    return routines().float64;
  }
}

template <class T>
const Reader<T>& reader() {
  if constexpr (std::is_same_v<T, std::uint8_t>) {
    return routines().read_uint8;
  } else if constexpr (std::is_same_v<T, float>) {
    return routines().read_float32;
  } else {
    return routines().read_float64;
  }
}

}  // namespace widemargin::simd
