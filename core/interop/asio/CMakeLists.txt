# Its sources include no Asio, so one build serves whichever Asio, or Boost.Asio, the program has.
weft_library(weft_asio EXPORT_NAME asio
  SOURCES src/event_sharing.cpp src/executor_dispatcher.cpp src/io_call.cpp src/pool_context.cpp)
target_include_directories(weft_asio PRIVATE ../../src)
target_link_libraries(weft_asio PUBLIC weft)

add_library(weft_boost_asio INTERFACE)
add_library(weft::boost_asio ALIAS weft_boost_asio)
set_target_properties(weft_boost_asio PROPERTIES EXPORT_NAME boost_asio)
target_link_libraries(weft_boost_asio INTERFACE weft_asio)
target_compile_definitions(weft_boost_asio INTERFACE WEFT_USE_BOOST_ASIO)
if(WEFT_INSTALL)
  install(TARGETS weft_boost_asio EXPORT weft-targets)
endif()
