# Compiling mistakes.cpp with MACRO defined must give exactly one error, and that must hold MESSAGE.
cmake_minimum_required(VERSION 3.22)

list(REMOVE_ITEM INCLUDES "")
list(TRANSFORM INCLUDES PREPEND -I)
set(ENV{LC_ALL} C)
execute_process(COMMAND "${COMPILER}" -std=c++20 -fsyntax-only -Werror=unused-result ${INCLUDES} -D${MACRO}
  "${CMAKE_CURRENT_LIST_DIR}/mistakes.cpp" ERROR_VARIABLE printed)
string(REGEX MATCHALL " error: " errors "${printed}")
list(LENGTH errors count)
if(NOT count EQUAL 1 OR NOT printed MATCHES " error: [^\n]*${MESSAGE}")
  message(NOTICE "${printed}")
  message(FATAL_ERROR "Expected one error, with \"${MESSAGE}\". There were ${count}.")
endif()
