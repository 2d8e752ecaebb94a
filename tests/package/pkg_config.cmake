# An installed weft that has been moved builds a program with pkg-config's flags alone.
cmake_minimum_required(VERSION 3.22)
include("${CMAKE_CURRENT_LIST_DIR}/common.cmake")

install_weft()
set(ENV{PKG_CONFIG_LIBDIR} "${prefix}/${LIBDIR}/pkgconfig")
unset(ENV{PKG_CONFIG_PATH})

expect("${VERSION}" pkg-config --modversion weft)
run(pkg-config --cflags --libs weft-test)
separate_arguments(flags UNIX_COMMAND "${output}")
run("${COMPILER}" -std=c++20 "${work}/consumer/main.cpp" ${flags} -o "${work}/program")
expect("${consumer_output}" "${work}/program")
clean_up()
