# The logic of `tools/run compare`, with stand-ins for its programs. It involves no C++, so one preset is enough.
find_program(WEFT_PYTHON python3)
if(WEFT_PYTHON AND WEFT_BUILD_BENCH)
  add_test(NAME compare.tool COMMAND "${WEFT_PYTHON}" -B "${CMAKE_CURRENT_SOURCE_DIR}/compare_test.py")
endif()
