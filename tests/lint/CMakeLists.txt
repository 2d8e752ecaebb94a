# Never built: it puts the cases into compile_commands.json, where weft_lint_test.py finds their flags.
file(GLOB cases CONFIGURE_DEPENDS cases/*.cpp)
add_library(weft_lint_cases OBJECT EXCLUDE_FROM_ALL ${cases})
target_link_libraries(weft_lint_cases PRIVATE weft::weft)
