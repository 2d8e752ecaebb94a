# Checks that PROGRAM, which is weft-conformance, fails on wrong records and says what is wrong with each.

execute_process(COMMAND "${PROGRAM}" mismatches.jsonl missing.jsonl
  RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE errors)

foreach(expected
    "mismatches.jsonl:2: line 2 of the trace differs\n  Kotlin: 3 end ok\n  weft:   2 end ok\n"
    "\"name\":\"wrong time\""
    "mismatches.jsonl:3: line 2 of the trace differs\n  Kotlin: 0 end cancelled\n  weft:   \\(nothing\\)\n"
    "mismatches.jsonl:4: [^\n]*\n[^\n]*\n[^\n]*unknown statement dance"
    "mismatches.jsonl:5: [^\n]*parse error"
    "missing.jsonl: cannot be read"
    "\n1 passed, 5 failed\n$")
  if(NOT output MATCHES "${expected}")
    message(FATAL_ERROR "The output lacks\n${expected}\nIt is\n${output}")
  endif()
endforeach()

if(NOT status EQUAL 1 OR NOT errors STREQUAL "")
  message(FATAL_ERROR "The exit status is ${status}, and standard error has\n${errors}")
endif()
