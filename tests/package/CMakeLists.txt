# A sanitized libweft.a does not link into an ordinary program.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  return()
endif()

add_test(NAME package.find_package COMMAND "${CMAKE_COMMAND}"
  "-DWEFT_BINARY_DIR=${PROJECT_BINARY_DIR}"
  "-DWORK_DIR=${CMAKE_CURRENT_BINARY_DIR}/find_package"
  "-DCONFIG=$<CONFIG>"
  "-DGENERATOR=${CMAKE_GENERATOR}"
  "-DCOMPILER=${CMAKE_CXX_COMPILER}"
  -P "${CMAKE_CURRENT_SOURCE_DIR}/find_package.cmake")

# Never built: it gives the program an entry in compile_commands.json, for clang-tidy and editors.
add_library(weft_package_consumer OBJECT EXCLUDE_FROM_ALL consumer/main.cpp)
target_link_libraries(weft_package_consumer PRIVATE weft::weft)
