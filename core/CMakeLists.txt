weft_library(weft EXPORT_NAME weft SOURCES
  src/builders/blocking_wait.cpp
  src/builders/for_each_concurrent.cpp
  src/builders/fork.cpp
  src/builders/join_all.cpp
  src/builders/main_loop.cpp
  src/builders/owned_scope.cpp
  src/builders/pool.cpp
  src/builders/run_blocking.cpp
  src/builders/scope.cpp
  src/builders/timeout.cpp
  src/builders/waiting.cpp
  src/builders/wind_down.cpp
  src/continuation/context.cpp
  src/continuation/coroutine.cpp
  src/continuation/count.cpp
  src/continuation/failures.cpp
  src/continuation/foreign.cpp
  src/continuation/near_throw.cpp
  src/continuation/result.cpp
  src/continuation/resume_loop.cpp
  src/continuation/safe_continuation.cpp
  src/dispatch/dispatched_continuation.cpp
  src/dispatch/dispatcher.cpp
  src/dispatch/event_loop.cpp
  src/dispatch/limited_dispatcher.cpp
  src/dispatch/now.cpp
  src/dispatch/outside_work.cpp
  src/dispatch/patient_park.cpp
  src/dispatch/pool_dispatchers.cpp
  src/dispatch/process_dispatchers.cpp
  src/dispatch/process_pool.cpp
  src/dispatch/task_group.cpp
  src/dispatch/timer_lane.cpp
  src/job/background.cpp
  src/job/cohort.cpp
  src/job/exit.cpp
  src/job/job.cpp
  src/job/job_cancel.cpp
  src/job/job_complete.cpp
  src/job/job_tree.cpp
  src/job/join.cpp
  src/job/roots.cpp
  src/job/scope_call.cpp
  src/job/worker_cache.cpp
  $<TARGET_OBJECTS:weft_scheduler>)  # So that libweft.a alone is enough to link a program.

# It returns to an address of its own choice, which its callers' optimiser must not see, and it reads the
# C++ runtime's records through types of its own.
set_source_files_properties(src/continuation/near_throw.cpp PROPERTIES COMPILE_OPTIONS "-fno-lto;-fno-strict-aliasing")

target_include_directories(weft PRIVATE src)
target_link_libraries(weft PUBLIC weft_scheduler)
weft_include_json(weft)

add_subdirectory(src/debug)
add_subdirectory(src/flow)
add_subdirectory(src/parallel)
add_subdirectory(src/services)
add_subdirectory(src/sync)
add_subdirectory(testing)
add_subdirectory(interop)
