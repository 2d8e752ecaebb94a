# Installs weft, then builds and runs consumer/ against the installed files alone.
cmake_minimum_required(VERSION 3.22)

set(prefix "${WORK_DIR}/prefix")
file(REMOVE_RECURSE "${WORK_DIR}")
execute_process(COMMAND "${CMAKE_COMMAND}" --install "${WEFT_BINARY_DIR}" --config "${CONFIG}" --prefix "${prefix}"
  COMMAND_ERROR_IS_FATAL ANY)

file(GLOB_RECURSE installed "${prefix}/*")
# The archives hold the queue's compiled code, and so its symbol names.
list(FILTER installed EXCLUDE REGEX "\\.a$")
foreach(path IN LISTS installed)
  file(READ "${path}" text)
  string(TOLOWER "${text}" text)
  if(text MATCHES "moodycamel|concurrentqueue")
    message(FATAL_ERROR "${path} mentions ${CMAKE_MATCH_0}, which must stay private to the scheduler's sources.")
  endif()
endforeach()

execute_process(
  COMMAND "${CMAKE_CTEST_COMMAND}" --build-and-test "${CMAKE_CURRENT_LIST_DIR}/consumer" "${WORK_DIR}/build"
    --build-generator "${GENERATOR}"
    --build-options "-DCMAKE_CXX_COMPILER=${COMPILER}" "-DCMAKE_PREFIX_PATH=${prefix}"
    --test-command consumer
  COMMAND_ERROR_IS_FATAL ANY)
