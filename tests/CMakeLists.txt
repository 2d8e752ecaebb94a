include(GoogleTest)
weft_require(GTest)

add_subdirectory(unit)
add_subdirectory(conformance)
add_subdirectory(package)
add_subdirectory(../docs/examples examples)
