cmake_minimum_required(VERSION 3.22)
project(adapters LANGUAGES CXX)

find_package(weft REQUIRED)

add_executable(adapters main.cpp)
target_include_directories(adapters SYSTEM PRIVATE "${ASIO_INCLUDE_DIR}")
target_link_libraries(adapters PRIVATE weft::asio weft::glib)
