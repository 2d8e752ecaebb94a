weft_gtest(weft-fault-tests
  allocation_test.cpp
  no_object_pool.cpp
  thread_start_test.cpp
  throwing_callback_test.cpp
  ../unit/support/allocations.cpp)
if(CMAKE_CXX_COMPILER_ID MATCHES "Clang" AND CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
  target_link_options(weft-fault-tests PRIVATE -fno-sanitize-link-c++-runtime)  # It has an operator new of its own.
endif()

weft_gtest(weft-shutdown-tests exit_test.cpp shutdown_test.cpp)

add_executable(weft-limits limits.cpp)
target_link_libraries(weft-limits PRIVATE weft::weft)
weft_warnings(weft-limits)
add_test(NAME limits.one_hundredth COMMAND weft-limits 100)
