# Each common mistake gives a short message that says what to do.

# Never built: it gives the file an entry in compile_commands.json, for clang-tidy and editors.
add_library(weft_mistakes OBJECT EXCLUDE_FROM_ALL flow_mistakes.cpp mistakes.cpp parallel_mistakes.cpp)
target_link_libraries(weft_mistakes PRIVATE weft::weft)

# Sanitizers change nothing here. But CI's only build with GCC has them.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=" AND NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  return()
endif()

# expect_error.cmake says what the variables mean.
function(weft_compile_test name compiler flags errors lines message)
  add_test(NAME compile_error.${name} COMMAND "${CMAKE_COMMAND}"
    "-DCOMPILER=${compiler}"
    "-DINCLUDES=$<TARGET_PROPERTY:weft_mistakes,INCLUDE_DIRECTORIES>"
    "-DFLAGS=${flags}" "-DERRORS=${errors}" "-DLINES=${lines}" "-DMESSAGE=${message}" ${ARGN}
    -P "${CMAKE_CURRENT_SOURCE_DIR}/expect_error.cmake")
endfunction()

function(weft_mistake name message)
  string(TOUPPER ${name} macro)
  weft_compile_test(${name} "${CMAKE_CXX_COMPILER}" -D${macro} 1 40 "${message}")
endfunction()

weft_mistake(wrong_block "weft: a block is a Task or another weft awaitable, or a callable")
weft_mistake(wrong_block_in_scope "weft: a block is a Task or another weft awaitable, or a callable")
weft_mistake(wrong_function "weft: the function of for_each_concurrent must take one item")
weft_mistake(job_in_context "weft: a Job cannot be added to a Context")
weft_mistake(not_awaitable "weft: a Task can await a Task, a Deferred.* An Asio operation needs weft::use_task")
weft_mistake(unawaited_task "weft: a Task does nothing by itself. put co_await before it")
weft_mistake(unawaited_operation "weft: this does nothing until it is awaited. put co_await before it")

# The same for AREA_mistakes.cpp.
function(weft_mistake_in area name message)
  string(TOUPPER ${name} macro)
  weft_compile_test(${area}_${name} "${CMAKE_CXX_COMPILER}" -D${macro} 1 40 "${message}" -DSOURCE=${area}_mistakes.cpp)
endfunction()

weft_mistake_in(flow no_parentheses "weft: a flow cannot be awaited.* Put the flow and its end in parentheses")
weft_mistake_in(flow wrong_map "weft: the callable of a map operator must take one element")
weft_mistake_in(flow mutable_filter "weft: a flow.*s predicate must .* not be mutable")
weft_mistake_in(flow wrong_fold "weft: the callable of scan, fold or reduce must take")
weft_mistake_in(flow truncating_fold "start a sum of doubles with 0.0")
weft_mistake_in(flow truncating_flow_of "weft: the elements of flow_of have the type of the first")
weft_mistake_in(flow dangling_flow_of "which would be a view of a temporary")
weft_mistake_in(flow dangling_select "weft: this select would give a view of a handler")
weft_mistake_in(flow wrong_collect "weft: the callable of collect must take one element")
weft_mistake_in(flow wrong_flow_block "weft: the block of flow<T> must take a weft::FlowCollector<T>&")
weft_mistake_in(flow move_only_state "weft: each subscriber of a hot flow gets a copy")

weft_mistake_in(parallel unsplittable "weft: a parallel algorithm splits its range.* Use for_each_concurrent")
weft_mistake_in(parallel coroutine_body "weft: a parallel algorithm calls plain functions.* use for_each_concurrent")
weft_mistake_in(parallel packed_loop "weft: threads cannot write to one std::vector<bool> at once")
weft_mistake_in(parallel packed_output "weft: threads cannot write to one std::vector<bool> at once")

# The second error is the one that stops the compiler.
function(weft_refusal name compiler flags message)
  weft_compile_test(${name} "${compiler}" "${flags}" 2 12 "${message}")
endfunction()

weft_refusal(old_standard "${CMAKE_CXX_COMPILER}" -std=c++17 "weft needs C..20: compile with -std=")
weft_refusal(no_exceptions "${CMAKE_CXX_COMPILER}" -fno-exceptions "weft needs exceptions and RTTI")
weft_refusal(no_rtti "${CMAKE_CXX_COMPILER}" -fno-rtti "weft needs exceptions and RTTI")
weft_refusal(old_clang "${CMAKE_CXX_COMPILER}" "-w -U__clang_major__ -D__clang__=1 -D__clang_major__=16"
  "weft needs Clang 17.* Use clang")
weft_refusal(old_gcc "${CMAKE_CXX_COMPILER}" "-w -U__clang__ -U__GNUC__ -D__GNUC__=12" "weft needs GCC 13.* Use g")

find_program(gcc_12 g++-12 NO_CACHE)
if(gcc_12)
  add_test(NAME compile_error.cmake_refuses_gcc_12 COMMAND "${CMAKE_COMMAND}" -S "${PROJECT_SOURCE_DIR}"
    -B "${CMAKE_CURRENT_BINARY_DIR}/gcc_12" -G "${CMAKE_GENERATOR}" "-DCMAKE_CXX_COMPILER=${gcc_12}")
  set_tests_properties(compile_error.cmake_refuses_gcc_12 PROPERTIES
    PASS_REGULAR_EXPRESSION "CMake Error.*weft needs GCC 13 or later.*-DCMAKE_CXX_COMPILER=")
endif()
