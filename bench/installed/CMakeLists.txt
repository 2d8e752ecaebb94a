# weft-bench as a user's program would be built: on an installed weft, named in CMAKE_PREFIX_PATH.
cmake_minimum_required(VERSION 3.22)
project(weft-bench LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

include(../../cmake/Dependencies.cmake)
include(../../cmake/Targets.cmake)
find_package(weft REQUIRED)
add_subdirectory(.. rows)

option(WEFT_BENCH_NO_COUNTERS "Ignore --counters, for an earlier weft that may have no metrics" OFF)
if(WEFT_BENCH_NO_COUNTERS)
  target_compile_definitions(weft-bench PRIVATE WEFT_BENCH_NO_COUNTERS)
endif()
