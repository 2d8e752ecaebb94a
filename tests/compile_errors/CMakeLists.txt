# Each common mistake gives one compile error, which says what to do.

# Never built: it gives the file an entry in compile_commands.json, for clang-tidy and editors.
add_library(weft_mistakes OBJECT EXCLUDE_FROM_ALL mistakes.cpp)
target_link_libraries(weft_mistakes PRIVATE weft::weft)

# Sanitizers change nothing here.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  return()
endif()

function(weft_compile_error name message)
  string(TOUPPER ${name} macro)
  add_test(NAME compile_error.${name} COMMAND "${CMAKE_COMMAND}"
    "-DCOMPILER=${CMAKE_CXX_COMPILER}"
    "-DINCLUDES=$<TARGET_PROPERTY:weft_mistakes,INCLUDE_DIRECTORIES>"
    "-DMACRO=${macro}"
    "-DMESSAGE=${message}"
    -P "${CMAKE_CURRENT_SOURCE_DIR}/expect_error.cmake")
endfunction()

weft_compile_error(wrong_block "weft: a block is a Task or another weft awaitable, or a callable")
weft_compile_error(job_in_context "weft: a Job cannot be added to a Context")
weft_compile_error(not_awaitable "weft: a Task can await a Task, a Deferred or")
weft_compile_error(unawaited_task "a Task does nothing until it is awaited or launched")
