# The installed adapters for Asio and GLib work through find_package and through pkg-config.
cmake_minimum_required(VERSION 3.22)
include("${CMAKE_CURRENT_LIST_DIR}/common.cmake")

install_weft()
load_cache("${WEFT_BINARY_DIR}" READ_WITH_PREFIX "" WEFT_ASIO_INCLUDE_DIR)
build(adapters "-DCMAKE_PREFIX_PATH=${prefix}" "-DASIO_INCLUDE_DIR=${WEFT_ASIO_INCLUDE_DIR}")
expect("back on GLib's thread" "${work}/bin/adapters")

# Asio is slow to compile, so this links the same object file.
set(ENV{PKG_CONFIG_PATH} "${prefix}/${LIBDIR}/pkgconfig:$ENV{PKG_CONFIG_PATH}")
run(pkg-config --libs weft-asio weft-glib)
separate_arguments(flags UNIX_COMMAND "${output}")
file(GLOB_RECURSE object "${work}/build/main.cpp.o")
run("${COMPILER}" "${object}" ${flags} -o "${work}/program")
expect("back on GLib's thread" "${work}/program")
clean_up()
