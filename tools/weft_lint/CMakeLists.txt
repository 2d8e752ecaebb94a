# weft-lint looks for its package in ../share/weft from itself.
cmake_path(SET package_dir NORMALIZE "${CMAKE_INSTALL_BINDIR}/../share/weft")
install(PROGRAMS ../weft-lint DESTINATION "${CMAKE_INSTALL_BINDIR}" COMPONENT weft-lint)
install(DIRECTORY ../weft_lint DESTINATION "${package_dir}" COMPONENT weft-lint
  FILES_MATCHING PATTERN "*.py" PATTERN "*.query" PATTERN "__pycache__" EXCLUDE)
