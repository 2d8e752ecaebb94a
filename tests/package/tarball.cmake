# cpack's .tar.gz unpacks into one folder, which works wherever it is.
cmake_minimum_required(VERSION 3.22)
include("${CMAKE_CURRENT_LIST_DIR}/common.cmake")

pack(TGZ "weft-${VERSION}-*.tar.gz")
file(ARCHIVE_EXTRACT INPUT "${archive}" DESTINATION "${prefix}")
file(GLOB folder "${prefix}/*")
use_package("${folder}")
clean_up()
