# The installed static library links into a shared one, which works both when linked and when loaded by dlopen.
cmake_minimum_required(VERSION 3.22)
include("${CMAKE_CURRENT_LIST_DIR}/common.cmake")

install_weft()
build(plugin "-DCMAKE_PREFIX_PATH=${prefix}")
expect("55" "${work}/bin/linked_loader" "${work}/bin/libplugin.so")
expect("55" "${work}/bin/loader" "${work}/bin/libplugin.so")
clean_up()
