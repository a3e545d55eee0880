#pragma once

#include <stdexcept>
#include <string>

namespace widemargin {

[[noreturn, gnu::noinline]] inline void fail_precondition(const char* condition, const char* file,
                                                          int line) {
  throw std::logic_error("This is a bug in widemargin: " + std::string(file) + ":" +
                         std::to_string(line) + " expects " + condition);
}

}  // namespace widemargin

// A precondition, checked in every build. Breaking it is a bug, and throws std::logic_error.
#define EXPECTS(condition) \
  ((condition) ? void() : ::widemargin::fail_precondition(#condition, __FILE__, __LINE__))
