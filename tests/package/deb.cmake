# cpack's .deb holds a weft that works under /usr, and depends on nothing but the C and C++ libraries.
cmake_minimum_required(VERSION 3.22)
include("${CMAKE_CURRENT_LIST_DIR}/common.cmake")

pack(DEB "libweft-dev_${VERSION}_*.deb")
expect("Package: libweft-dev\nVersion: ${VERSION}\nDepends: libc6-dev, libstdc++-dev"
  dpkg-deb --field "${archive}" Package Version Depends Recommends)
run(dpkg-deb --extract "${archive}" "${prefix}")
use_package("${prefix}/usr")
clean_up()
