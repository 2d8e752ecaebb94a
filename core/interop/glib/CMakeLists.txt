weft_library(weft_glib EXPORT_NAME glib SOURCES src/glib.cpp)
target_include_directories(weft_glib PRIVATE ../../src)
# Installed, it names the library plainly, so that find_package(weft) needs no GLib where this target is not used.
target_link_libraries(weft_glib PUBLIC weft PRIVATE $<BUILD_INTERFACE:weft_found_glib> $<INSTALL_INTERFACE:glib-2.0>)
