# Runs PROGRAM with ARGUMENT, if any. It must exit with 0, and its standard output must equal the file EXPECTED.
cmake_minimum_required(VERSION 3.22)

file(READ "${EXPECTED}" expected)
execute_process(COMMAND "${PROGRAM}" ${ARGUMENT} OUTPUT_VARIABLE printed RESULT_VARIABLE status)
if(NOT status EQUAL 0 OR NOT printed STREQUAL expected)
  message(NOTICE "--- expected\n${expected}--- printed\n${printed}---")
  message(FATAL_ERROR "The output should match, and the exit status (${status}) should be 0.")
endif()
