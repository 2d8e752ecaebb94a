# The example never ends: the script asks it for a dump, compares that with the page, and ends it.
cmake_minimum_required(VERSION 3.22)

find_program(python python3 REQUIRED)
execute_process(COMMAND "${python}" -B "${CMAKE_CURRENT_LIST_DIR}/deadlock.py" "${PROGRAM}" COMMAND_ERROR_IS_FATAL ANY)
