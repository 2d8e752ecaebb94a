# <weft/weft.hpp> stays quick to compile: none of its headers includes a standard one that is slow.
cmake_minimum_required(VERSION 3.22)
include("${CMAKE_CURRENT_LIST_DIR}/common.cmake")

set(slow "chrono|condition_variable|filesystem|format|fstream|future|iostream|istream|ostream|ranges|regex|sstream|thread")

install_weft()
set(headers weft/weft.hpp)
set(seen weft/scheduler/duration.hpp)  # It has <chrono> only for standard libraries with nothing smaller.
while(headers)
  list(POP_FRONT headers header)
  if(header IN_LIST seen)
    continue()
  endif()
  list(APPEND seen "${header}")
  file(STRINGS "${prefix}/include/${header}" included REGEX "^#include <(weft/.*|${slow})>")
  list(TRANSFORM included REPLACE "^#include <([^>]*)>.*" "\\1")
  list(APPEND headers ${included})
  list(FILTER included EXCLUDE REGEX "^weft/")
  if(included)
    message(FATAL_ERROR "${header} includes <${included}>. Use <weft/scheduler/duration.hpp> or <iosfwd>, or leave the "
      "header out of weft.hpp.")
  endif()
endwhile()
clean_up()
