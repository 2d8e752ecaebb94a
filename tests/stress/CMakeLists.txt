add_executable(weft-stress
  channels.cpp checks.cpp children.cpp endings.cpp fan_outs.cpp flows.cpp forest.cpp main.cpp mixed.cpp monitor.cpp
  pauses.cpp planted.cpp round.cpp services.cpp spot.cpp tasks.cpp trees.cpp)
target_include_directories(weft-stress PRIVATE "${PROJECT_SOURCE_DIR}/core/src")
weft_warnings(weft-stress)

# Every file of a program must agree on WEFT_RACE_POINTS.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize" OR (CMAKE_BUILD_TYPE STREQUAL "Debug" AND CMAKE_CROSSCOMPILING))
  # Nobody ships or times this build, so the one library has them. They do nothing until a hook is set.
  target_compile_definitions(weft_scheduler PUBLIC WEFT_RACE_POINTS)
  target_link_libraries(weft-stress PRIVATE weft::weft)
else()
  foreach(library weft_scheduler weft)
    get_target_property(folder ${library} SOURCE_DIR)
    get_target_property(sources ${library} SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    list(TRANSFORM sources PREPEND "${folder}/" REGEX "^src/")
    add_library(${library}_with_race_points OBJECT ${sources})
    # One translation unit compiles several times faster than the many small ones.
    set_target_properties(${library}_with_race_points PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    target_compile_features(${library}_with_race_points PUBLIC cxx_std_20)
    target_compile_definitions(${library}_with_race_points PUBLIC WEFT_RACE_POINTS)
    target_include_directories(${library}_with_race_points PUBLIC "$<TARGET_PROPERTY:${library},INCLUDE_DIRECTORIES>")
    target_link_libraries(weft-stress PRIVATE ${library}_with_race_points)
  endforeach()
  target_link_libraries(weft-stress PRIVATE Threads::Threads)
endif()

# stress_test(<name> <flags> <exit status> <pattern of the output>)
function(stress_test name flags status output)
  add_test(NAME stress.${name} COMMAND "${CMAKE_COMMAND}"
    "-DPROGRAM=${CMAKE_CROSSCOMPILING_EMULATOR};$<TARGET_FILE:weft-stress>" "-DFLAGS=${flags}" "-DSTATUS=${status}"
    "-DOUTPUT=${output}" -P "${CMAKE_CURRENT_SOURCE_DIR}/expect.cmake")
  set_tests_properties(stress.${name} PROPERTIES TIMEOUT 400)  # Its own watchdog finds a hang, and says more.
endfunction()

set(some "[1-9][0-9]*")
set(clean "no fault: .* ${some} tasks, ${some} failures traced, ${some} elements, ${some} pauses")
if(CMAKE_CROSSCOMPILING)  # It may be emulated.
  stress_test(Short "--seed 1 --rounds 40" 0 "${clean}")
  stress_test(ShortFlows "--seed 4001 --rounds 20 --scenario flows" 0 "no fault: .* ${some} elements")
  stress_test(ShortServices "--seed 5001 --rounds 20 --scenario services" 0 "no fault: .* ${some} elements")
  return()
endif()
stress_test(MixedWorkers "--seed 1 --rounds 200" 0 "${clean}")
stress_test(OneWorker "--seed 1001 --rounds 60 --workers 1" 0 "${clean}")
stress_test(SixtyFourWorkers "--seed 2001 --rounds 60 --workers 64" 0 "${clean}")
stress_test(Flows "--seed 4001 --rounds 100 --scenario flows" 0 "no fault: .* ${some} elements")
stress_test(Services "--seed 5001 --rounds 100 --scenario services" 0 "no fault: .* ${some} elements")
stress_test(StopsWhenItsTimeIsUp "--seed 3001 --seconds 1 --scenario tasks" 0 "no fault: .* 0 elements")

# reports(<planted fault> <message> [<flags>]). The faults that show only by waiting get a short watchdog.
function(reports fault message)
  stress_test(Reports.${fault} "--seed 7 --rounds 1 --workers 2 --plant ${fault} ${ARGN}" 1
    "fault: ${message}.*weft-stress --rounds 1 --seed 7.*FAULT")
endfunction()

reports(twice "a task ran twice")
reports(never "a task never ran")
reports(orphan "a parent ended before its child")
reports(permits "more CPU tasks ran at once than there are permits")
reports(limit "a dispatcher's parallelism limit was exceeded")
reports(element "an element was lost")
reports(stray "a coroutine ran on a thread that is not its dispatcher's")
reports(result "a child's result outlived its scope's objects")
reports(handler "a completion handler did not run once")
reports(swallow "a failure vanished" "--watchdog 2")
reports(leak "a frame or closure was never freed" "--watchdog 2")
stress_test(Reports.hang "--seed 7 --rounds 1 --plant hang --watchdog 2" 1
  "a round hangs.*--seed 7.*pool .round.: threads.*worker 1: .*1 live job.*planted.cpp.*waits to be cancelled.*FAULT")
stress_test(Reports.crash "--seed 7 --rounds 1 --plant crash" ".*[Aa]borted" "weft-stress --rounds 1 --seed 7")

stress_test(Refuses.TooManyWorkers "--workers 65" 2 "--workers takes a whole number from 1 to 64, not .65.")
stress_test(Refuses.AnUnknownScenario "--scenario tree" 2 "there is no scenario .tree.")
