# The files that find_package(weft) reads.

include(CMakePackageConfigHelpers)

set(weft_package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/weft")
# Before 1.0 a minor version may break the API.
write_basic_package_version_file("${PROJECT_BINARY_DIR}/weft-config-version.cmake" COMPATIBILITY SameMinorVersion)

install(EXPORT weft-targets NAMESPACE weft:: DESTINATION "${weft_package_dir}")
install(FILES "${CMAKE_CURRENT_LIST_DIR}/weft-config.cmake" "${PROJECT_BINARY_DIR}/weft-config-version.cmake"
  DESTINATION "${weft_package_dir}")
