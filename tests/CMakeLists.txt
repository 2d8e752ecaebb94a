include(GoogleTest)
weft_require(GTest)

# weft_gtest(<target> <source>...): a GoogleTest program, each of whose tests is a CTest test.
# Its sources can include "support/...".
function(weft_gtest target)
  add_executable(${target} ${ARGN})
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/tests/unit")
  target_link_libraries(${target} PRIVATE weft::weft GTest::gtest_main GTest::gmock)
  weft_warnings(${target})
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endfunction()

add_subdirectory(unit)
add_subdirectory(conformance)
add_subdirectory(model)
add_subdirectory(stress)
add_subdirectory(faults)
add_subdirectory(package)
add_subdirectory(../docs/examples examples)
