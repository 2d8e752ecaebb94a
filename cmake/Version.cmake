# Sets weft_version from <weft/version.hpp>, the one place where the version is written.

set(weft_version_header "${CMAKE_CURRENT_LIST_DIR}/../scheduler/include/weft/version.hpp")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${weft_version_header}")
file(STRINGS "${weft_version_header}" weft_version REGEX "^#define WEFT_VERSION_(MAJOR|MINOR|PATCH) ")
list(TRANSFORM weft_version REPLACE ".* " "")
list(JOIN weft_version . weft_version)
