// Runs every test with every instruction set that this processor has, or with the one that is
// named.
#include <cstdio>
#include <random>

#include "simd/dispatch.hpp"
#include "testing.hpp"

namespace widemargin::testing {
namespace {

std::mt19937_64 generator;

auto& tests() {
  static std::vector<std::pair<const char*, void (*)()>> all;
  return all;
}

}  // namespace

Test::Test(const char* name, void (*body)()) { tests().emplace_back(name, body); }

double uniform(double low, double high) {
  return low + (high - low) * 0x1p-53 * static_cast<double>(generator() >> 11);
}

void expect_near(double found, double expected, double tolerance, const char* what) {
  if (std::abs(found - expected) <= tolerance) return;
  char message[200];
  std::snprintf(message, sizeof message, "%s is %.17g, which is not within %.3g of %.17g", what,
                found, tolerance, expected);
  throw std::runtime_error(message);
}

}  // namespace widemargin::testing

int main(int count, char** arguments) {
  using namespace widemargin;
  const auto sets = count > 1 ? std::vector<std::string>{arguments[1]} : simd::available();
  int passed = 0, failed = 0;
  for (const std::string& set : sets) {
    simd::select(set);
    for (const auto& [name, body] : testing::tests()) {
      testing::generator.seed(0);
      try {
        body();
        ++passed;
      } catch (const std::exception& error) {
        std::printf("FAILED with %s: %s: %s\n", set.c_str(), name, error.what());
        ++failed;
      }
    }
  }
  std::printf("%d passed, %d failed\n", passed, failed);
  return failed > 0 || passed == 0;
}
