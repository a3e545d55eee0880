#pragma once

#include <cstddef>
#include <cstdint>

namespace widemargin {

// A row, column or variable number. Products of two of them need `Size`.
using Index = std::int32_t;
using Size = std::ptrdiff_t;

// Vector routines read and write whole multiples of this many values.
inline constexpr Index kPadding = 64;

}  // namespace widemargin
