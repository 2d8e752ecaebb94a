# An installed weft that has been moved is found by find_package, and needs nothing of its build.
cmake_minimum_required(VERSION 3.22)
include("${CMAKE_CURRENT_LIST_DIR}/common.cmake")

install_weft()

file(GLOB_RECURSE installed "${prefix}/*.hpp" "${prefix}/*.cmake" "${prefix}/*.pc")
foreach(path IN LISTS installed)
  file(READ "${path}" text)
  foreach(private moodycamel concurrentqueue nlohmann /usr/include libglib "${WEFT_SOURCE_DIR}/" "${WEFT_BINARY_DIR}/" "${work}")
    string(FIND "${text}" "${private}" place)
    if(NOT place EQUAL -1)
      message(FATAL_ERROR "${path} mentions ${private}, which users need not have.")
    endif()
  endforeach()
endforeach()

file(STRINGS "${prefix}/share/doc/weft/CHANGELOG.md" heading REGEX "^## ${VERSION}( |$)")
if(NOT heading)
  message(FATAL_ERROR "CHANGELOG.md has no section for ${VERSION}.")
endif()

use_package("${prefix}")
clean_up()
