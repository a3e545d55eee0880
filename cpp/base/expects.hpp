#pragma once

namespace widemargin {

[[noreturn]] void fail_precondition(const char* condition, const char* file, int line);

}  // namespace widemargin

// A precondition, checked in every build. Breaking it is a bug, and throws std::logic_error.
#define EXPECTS(condition) \
  ((condition) ? void() : ::widemargin::fail_precondition(#condition, __FILE__, __LINE__))
