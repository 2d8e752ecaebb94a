weft_library(weft_scheduler EXPORT_NAME scheduler SOURCES
  src/bias.cpp
  src/blocked_worker.cpp
  src/coroutine_scheduler.cpp
  src/global_queue.cpp
  src/held_place.cpp
  src/line.cpp
  src/local_queue.cpp
  src/long_task_watch.cpp
  src/metrics.cpp
  src/monitor.cpp
  src/monitor_tick.cpp
  src/object_pool.cpp
  src/parker.cpp
  src/report.cpp
  src/scheduler_state.cpp
  src/slab_store.cpp
  src/slabs.cpp
  src/spare_pool.cpp
  src/spin_lock.cpp
  src/timer_queue.cpp
  src/worker.cpp
  src/worker_idle.cpp
  src/worker_search.cpp
  src/worker_set.cpp
  src/worker_slice.cpp)

if(WEFT_OS STREQUAL "linux")
  target_sources(weft_scheduler PRIVATE src/os/cgroup.cpp src/os/linux.cpp src/os/linux_thread.cpp src/os/posix.cpp)
elseif(WEFT_OS STREQUAL "portable")
  target_sources(weft_scheduler PRIVATE src/os/portable.cpp src/os/posix.cpp)
elseif(WEFT_OS STREQUAL "windows")
  target_sources(weft_scheduler PRIVATE src/os/windows.cpp src/os/windows_wait.cpp)
  # The macros of <windows.h> stay out of the other files.
  set_source_files_properties(src/os/windows.cpp src/os/windows_wait.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
else()
  message(FATAL_ERROR "WEFT_OS is \"${WEFT_OS}\", but must be linux, windows or portable.")
endif()

weft_require(concurrentqueue)
target_include_directories(weft_scheduler SYSTEM PRIVATE "${WEFT_CONCURRENTQUEUE_INCLUDE_DIR}")
target_link_libraries(weft_scheduler PUBLIC Threads::Threads)
target_compile_options(weft_scheduler PUBLIC ${weft_library_flags})

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # weft's threads last as long as the process, so dlclose must not unmap a shared library that holds their code.
  target_link_options(weft_scheduler INTERFACE
    "$<$<NOT:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>>:LINKER:-z,nodelete>")
endif()
