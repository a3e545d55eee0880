cmake_minimum_required(VERSION 3.20...4.0)
project(widemargin_tests LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(WIDEMARGIN_PYTHON OFF CACHE BOOL "Build the Python module")
add_subdirectory(../.. widemargin)
# Compiled a dozen files at a time, the engine builds in half the time.
set_target_properties(engine PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12 DISABLE_PRECOMPILE_HEADERS ON)

add_executable(engine_test main.cpp routines.cpp codings.cpp jobs.cpp ridge.cpp)
target_compile_options(engine_test PRIVATE -Wall -Wextra)
if(CMAKE_CXX_FLAGS MATCHES "sanitize")
  target_compile_definitions(engine_test PRIVATE WIDEMARGIN_SANITIZED)
endif()
target_link_libraries(engine_test PRIVATE engine)

enable_testing()
add_test(NAME engine COMMAND engine_test ${REQUIRED_INSTRUCTION_SET})
