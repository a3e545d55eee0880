cmake_minimum_required(VERSION 3.21...4.0)
project(widemargin LANGUAGES CXX)

option(WIDEMARGIN_WERROR "Treat compiler warnings as errors" OFF)
option(WIDEMARGIN_PYTHON "Build the Python module" ON)

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR "widemargin uses the vector extensions of GCC and Clang. Build with either.")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(WARNINGS -Wall -Wextra -Wno-psabi $<$<BOOL:${WIDEMARGIN_WERROR}>:-Werror>)

find_package(Threads REQUIRED)
file(GLOB ENGINE CONFIGURE_DEPENDS cpp/base/*.cpp cpp/gram/*.cpp cpp/neighbors/*.cpp cpp/svm/*.cpp)
add_library(engine STATIC ${ENGINE} cpp/simd/dispatch.cpp cpp/simd/portable.cpp)
target_include_directories(engine PUBLIC cpp)
target_compile_options(engine PRIVATE ${WARNINGS} -ffp-contract=fast -fno-math-errno)
target_link_libraries(engine PUBLIC Threads::Threads)

# Only an instruction set's own file gets its flags. The choice among them is made at run time.
function(add_instruction_set name)
  target_sources(engine PRIVATE cpp/simd/${name}.cpp)
  set_source_files_properties(cpp/simd/${name}.cpp PROPERTIES COMPILE_OPTIONS "${ARGN}")
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_definitions(engine PRIVATE WIDEMARGIN_X86)
  add_instruction_set(avx2 -mavx2 -mfma -mbmi)
  add_instruction_set(avx512 -mfma -mbmi -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni
                      -mavx512vpopcntdq)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  target_compile_definitions(engine PRIVATE WIDEMARGIN_ARM)
  add_instruction_set(neon -march=armv8.2-a+dotprod)
endif()

if(WIDEMARGIN_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(nanobind CONFIG REQUIRED)
  file(GLOB BINDINGS CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  nanobind_add_module(_core NB_SUPPRESS_WARNINGS ${BINDINGS})
  target_compile_options(_core PRIVATE ${WARNINGS})
  target_link_libraries(_core PRIVATE engine)
  install(TARGETS _core LIBRARY DESTINATION widemargin)
endif()

if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  add_executable(routines EXCLUDE_FROM_ALL benchmarks/routines.cpp)
  target_link_libraries(routines PRIVATE engine)
endif()
