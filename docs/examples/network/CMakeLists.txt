# The examples that need another library. Each has a test in ../checks, which runs it against peers on loopback.

find_package(Python3 3.9 QUIET COMPONENTS Interpreter)

function(weft_network_example name)
  add_executable(example_${name} ${name}.cpp)
  target_link_libraries(example_${name} PRIVATE ${ARGN})
  weft_warnings(example_${name})
  if(Python3_Interpreter_FOUND)
    add_test(NAME example.${name}
      COMMAND Python3::Interpreter -B "${checks}/${name}_test.py" "$<TARGET_FILE:example_${name}>")
  else()
    message(STATUS "weft: there is no Python 3, so example_${name} is not tested")
  endif()
endfunction()

if(TARGET weft_found_asio)
  weft_network_example(line_server weft::asio weft_found_asio)
endif()
if(TARGET weft_found_curl)
  weft_network_example(download weft::weft weft_found_curl)
endif()
