# The line counter agrees with `wc -l`: on /usr/include, and on a tree of awkward files.
cmake_minimum_required(VERSION 3.22)

# Sets `lines`, `errors` and `status` to the program's. It must count, and fail, as find, cat and wc do.
function(compare_with_wc directory)
  execute_process(COMMAND "${PROGRAM}" "${directory}"
    OUTPUT_VARIABLE lines ERROR_VARIABLE errors RESULT_VARIABLE status OUTPUT_STRIP_TRAILING_WHITESPACE)
  execute_process(COMMAND find -H "${directory}" -type f -exec cat {} + COMMAND wc -l
    OUTPUT_VARIABLE wc_lines ERROR_QUIET RESULTS_VARIABLE statuses)
  list(GET statuses 0 find_status)
  string(STRIP "${wc_lines}" wc_lines)
  if(NOT lines STREQUAL wc_lines OR NOT status EQUAL find_status)
    message(FATAL_ERROR "${directory}: ${lines} lines and status ${status}, "
      "but wc -l gives ${wc_lines} and find ${find_status}.\n${errors}")
  endif()
  message(STATUS "${directory}: ${lines} lines")
  foreach(variable IN ITEMS lines errors status)
    set(${variable} "${${variable}}" PARENT_SCOPE)
  endforeach()
endfunction()

compare_with_wc(/usr/include)

set(tree "${CMAKE_CURRENT_BINARY_DIR}/count_lines_tree")
file(REMOVE_RECURSE "${tree}")
string(REPEAT "1234567\n" 16384 two_full_buffers)
file(WRITE "${tree}/two full buffers" "${two_full_buffers}")
file(WRITE "${tree}/empty" "")
file(WRITE "${tree}/a/b/.no final newline" "one\r\ntwo\nthree")
file(CREATE_LINK "two full buffers" "${tree}/link to a file" SYMBOLIC)
file(CREATE_LINK nowhere "${tree}/dangling link" SYMBOLIC)
file(CREATE_LINK .. "${tree}/a/loop" SYMBOLIC)
execute_process(COMMAND mkfifo "${tree}/pipe" COMMAND_ERROR_IS_FATAL ANY)
compare_with_wc("${tree}")
if(NOT lines EQUAL 16386)
  message(FATAL_ERROR "The tree has 16386 lines, not ${lines}.")
endif()

# The superuser can read this all the same, and then both count it.
file(WRITE "${tree}/a/unreadable" "secret\n")
file(CHMOD "${tree}/a/unreadable" PERMISSIONS OWNER_WRITE)
compare_with_wc("${tree}")

compare_with_wc("${tree}/missing")
if(NOT errors MATCHES "cannot read \"[^\n]*/missing\": No such file or directory")
  message(FATAL_ERROR "The message should name the directory and the cause: ${errors}")
endif()
