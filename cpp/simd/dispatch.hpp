#pragma once

#include <string>
#include <tuple>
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
  const Routines& set = routines();
  return std::get<const Arithmetic<Real>&>(std::tie(set.float32, set.float64));
}

template <class T>
const Reader<T>& reader() {
  const Routines& set = routines();
  return std::get<const Reader<T>&>(std::tie(set.read_uint8, set.read_float32, set.read_float64));
}

}  // namespace widemargin::simd
