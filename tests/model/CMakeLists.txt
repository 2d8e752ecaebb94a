# Model checks: weft's own sources, run under Relacy. checked_copy.cmake says how.

if(CMAKE_CXX_FLAGS MATCHES "-fsanitize" OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR CMAKE_CROSSCOMPILING)
  message(STATUS "weft: the model checks are left out: they need a native Linux build with no sanitizer")
  return()
endif()
find_path(WEFT_RELACY_INCLUDE_DIR relacy/relacy.hpp DOC "The folder that holds relacy/relacy.hpp")
if(NOT WEFT_RELACY_INCLUDE_DIR)
  message(STATUS "weft: the model checks are left out: Relacy is not installed (on Debian and Ubuntu: relacy-dev)")
  return()
endif()

set(root "${PROJECT_SOURCE_DIR}")
set(copy "${CMAKE_CURRENT_BINARY_DIR}/copy")
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE "${root}" "${root}/scheduler/*.hpp" "${root}/core/*.hpp")
file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${root}" "${root}/scheduler/src/*.cpp" "${root}/core/src/builders/*.cpp"
  "${root}/core/src/continuation/*.cpp" "${root}/core/src/dispatch/*.cpp" "${root}/core/src/job/*.cpp"
  "${root}/core/src/sync/*.cpp")
list(FILTER sources EXCLUDE REGEX "/(object_pool|slab_store|slabs|spin_lock)\\.cpp$")  # checker/platform.cpp stands in for these.
list(APPEND sources core/src/flow/flow_wait.cpp core/src/flow/hot_core.cpp core/src/flow/step.cpp)
set(files ${headers} ${sources})
list(TRANSFORM files PREPEND "${root}/" OUTPUT_VARIABLE originals)
list(TRANSFORM files PREPEND "${copy}/" OUTPUT_VARIABLE copies)
list(TRANSFORM sources PREPEND "${copy}/")

# Also now, since clang-tidy reads the copy without building.
set(script "${CMAKE_CURRENT_SOURCE_DIR}/checked_copy.cmake")
execute_process(COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${root}" "-DCOPY=${copy}" "-DFILES=${files}" -P "${script}"
  COMMAND_ERROR_IS_FATAL ANY)
add_custom_command(OUTPUT "${copy}/next" BYPRODUCTS ${copies}
  COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${root}" "-DCOPY=${copy}" "-DFILES=${files}" -P "${script}"
  DEPENDS ${originals} "${script}" mutations.cmake
  COMMENT "Copying weft for the model checker" VERBATIM)

# Through a link, so that a compiler with a sysroot of its own gets Relacy and nothing else of /usr/include.
file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/include")
file(CREATE_LINK "${WEFT_RELACY_INCLUDE_DIR}/relacy" "${CMAKE_CURRENT_BINARY_DIR}/include/relacy" SYMBOLIC)
add_library(weft_model_checker OBJECT checker/checker.cpp)
target_include_directories(weft_model_checker SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/include")
target_compile_options(weft_model_checker PRIVATE -O1)
weft_warnings(weft_model_checker)

# A few large translation units compile several times faster than the many small ones.
add_library(weft_checked_copy OBJECT "${copy}/next" ${sources})
set_target_properties(weft_checked_copy PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 32)
target_include_directories(weft_checked_copy BEFORE PUBLIC checker)
target_include_directories(weft_checked_copy SYSTEM PUBLIC
  "${copy}/scheduler/include" "${copy}/scheduler/src" "${copy}/core/include" "${copy}/core/src")
target_compile_options(weft_checked_copy PUBLIC -O1 -include "${CMAKE_CURRENT_SOURCE_DIR}/checker/primitives.hpp")

add_executable(weft-model-checks checker/platform.cpp queue_test.cpp coroutine_test.cpp flow_test.cpp scheduler_test.cpp
  monitor_test.cpp poller_test.cpp channel_test.cpp lock_test.cpp view_test.cpp)
target_link_libraries(weft-model-checks PRIVATE weft_model_checker weft_checked_copy GTest::gtest_main)
weft_warnings(weft-model-checks)
gtest_discover_tests(weft-model-checks TEST_PREFIX model. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
