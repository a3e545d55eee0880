cmake_minimum_required(VERSION 3.21...4.0)
project(widemargin LANGUAGES CXX)

option(WIDEMARGIN_WERROR "Treat compiler warnings as errors" OFF)
option(WIDEMARGIN_PYTHON "Build the Python module" ON)
option(WIDEMARGIN_PORTABLE "Build only the portable routines" OFF)

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR "widemargin uses the vector extensions of GCC and Clang. Build with either.")
endif()
if(WIN32 AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  message(FATAL_ERROR "On Windows, GCC misaligns AVX vectors on the stack. Build with Clang.")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
# There are no modules, and with GCC 14 the search for them would read every file twice.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(WARNINGS -Wall -Wextra -Wno-psabi $<$<BOOL:${WIDEMARGIN_WERROR}>:-Werror>)

find_package(Threads REQUIRED)
file(GLOB ENGINE CONFIGURE_DEPENDS cpp/base/*.cpp cpp/gram/*.cpp cpp/kernels/*.cpp
     cpp/linear/*.cpp cpp/neighbors/*.cpp cpp/ridge/*.cpp cpp/svm/*.cpp)
list(FILTER ENGINE EXCLUDE REGEX "compiled.cpp$")
set(ENGINE_OPTIONS ${WARNINGS} -ffp-contract=fast -fno-math-errno)
add_library(engine STATIC ${ENGINE} cpp/simd/dispatch.cpp)
target_include_directories(engine PUBLIC cpp)
target_compile_options(engine PRIVATE ${ENGINE_OPTIONS})
target_link_libraries(engine PUBLIC Threads::Threads)
# Without it, GCC leaves a loop with a choice in it unvectorised.
set_source_files_properties(cpp/linear/coordinate_descent.cpp PROPERTIES
                            COMPILE_OPTIONS -fno-trapping-math SKIP_PRECOMPILE_HEADERS ON)
# Without these, GCC puts one vector's exponential after another's, and each waits on itself.
set_source_files_properties(cpp/kernels/compiled.cpp PROPERTIES
                            COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")
# Reading the standard headers takes longer than compiling most of our files.
set(STANDARD_HEADERS <algorithm> <chrono> <cmath> <condition_variable> <functional>
     <map> <memory> <mutex> <span> <thread> <variant> <vector>)
target_precompile_headers(engine PRIVATE ${STANDARD_HEADERS})

# Only an instruction set's own files get its flags. The choice among them is made at run time.
function(add_instruction_set name vector_bytes)
  cmake_parse_arguments(PARSE_ARGV 2 SET KERNELS "" FLAGS)
  add_library(${name} OBJECT cpp/simd/${name}.cpp $<$<BOOL:${SET_KERNELS}>:cpp/kernels/compiled.cpp>)
  target_include_directories(${name} PRIVATE cpp)
  target_compile_definitions(${name} PRIVATE WIDEMARGIN_VECTOR_BYTES=${vector_bytes})
  target_compile_options(${name} PRIVATE ${ENGINE_OPTIONS} ${SET_FLAGS})
  target_sources(engine PRIVATE $<TARGET_OBJECTS:${name}>)
endfunction()

add_instruction_set(portable 16 KERNELS)
if(WIDEMARGIN_PORTABLE)
  message(STATUS "Building no routines for particular processors")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_definitions(engine PRIVATE WIDEMARGIN_X86)
  set(AVX512 -mfma -mbmi -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  add_instruction_set(avx2 32 KERNELS FLAGS -mavx2 -mfma -mbmi)
  add_instruction_set(avx512 64 KERNELS FLAGS ${AVX512})
  add_instruction_set(avx512_vnni 64 FLAGS ${AVX512} -mavx512vnni)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  target_compile_definitions(engine PRIVATE WIDEMARGIN_ARM)
  add_instruction_set(neon 16 FLAGS -march=armv8.2-a+dotprod)
endif()

if(WIDEMARGIN_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(nanobind CONFIG REQUIRED)
  file(GLOB BINDINGS CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  nanobind_add_module(_core NB_SUPPRESS_WARNINGS ${BINDINGS})
  target_compile_options(_core PRIVATE ${WARNINGS})
  target_precompile_headers(_core PRIVATE <nanobind/nanobind.h> <nanobind/ndarray.h> ${STANDARD_HEADERS})
  target_link_libraries(_core PRIVATE engine)
  install(TARGETS _core LIBRARY DESTINATION widemargin)
endif()

if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  add_executable(routines EXCLUDE_FROM_ALL benchmarks/routines.cpp)
  target_link_libraries(routines PRIVATE engine)
endif()
