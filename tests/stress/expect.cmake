# cmake -DPROGRAM=<path> "-DFLAGS=<flags>" -DSTATUS=<pattern> -DOUTPUT=<pattern> -P expect.cmake
# CTest alone can check a program's exit status or its output, but not both.

separate_arguments(FLAGS)
execute_process(COMMAND ${PROGRAM} ${FLAGS} RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
message("${output}")
if(NOT status MATCHES "^(${STATUS})$")
  message(FATAL_ERROR "The exit status is ${status}, not ${STATUS}.")
elseif(NOT output MATCHES "${OUTPUT}")
  message(FATAL_ERROR "The output does not match: ${OUTPUT}")
endif()
