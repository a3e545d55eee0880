#include "base/expects.hpp"

#include <stdexcept>
#include <string>

namespace widemargin {

void fail_precondition(const char* condition, const char* file, int line) {
  throw std::logic_error("This is a bug in widemargin: " + std::string(file) + ":" +
                         std::to_string(line) + " expects " + condition);
}

}  // namespace widemargin
