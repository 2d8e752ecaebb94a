# `cmake -P` on this file prints the compiler that a build would pick, or an empty line. tools/run asks here so that
# the two cannot disagree.
cmake_minimum_required(VERSION 3.22)

include("${CMAKE_CURRENT_LIST_DIR}/Compiler.cmake")
weft_find_compiler(compiler)
execute_process(COMMAND "${CMAKE_COMMAND}" -E echo "${compiler}")
