weft_gtest(scheduler_test OPTIMISED
  coroutine_scheduler_test.cpp
  courtesy_test.cpp
  hooks_test.cpp
  hop_record_test.cpp
  metrics_test.cpp
  monitor_test.cpp
  os_test.cpp
  poller_test.cpp
  queues_test.cpp
  restraint_test.cpp
  starvation_test.cpp
  threads_test.cpp)
if(WEFT_OS STREQUAL "linux")
  target_sources(scheduler_test PRIVATE linux_test.cpp)
endif()
set(programs scheduler_test)

# It replaces operator new, which a sanitizer's runtime does too.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  weft_gtest(scheduler_memory_test memory_test.cpp ../support/allocations.cpp)
  list(APPEND programs scheduler_memory_test)
endif()

weft_require(concurrentqueue)
foreach(program IN LISTS programs)
  target_include_directories(${program} PRIVATE "${PROJECT_SOURCE_DIR}/scheduler/src")
  target_include_directories(${program} SYSTEM PRIVATE "${WEFT_CONCURRENTQUEUE_INCLUDE_DIR}")
endforeach()
