weft_gtest(interop_test awaitable_test.cpp event_sharing_test.cpp plain_code_test.cpp)
target_link_libraries(interop_test PRIVATE weft::asio weft::test)

if(TARGET weft::glib)
  target_sources(interop_test PRIVATE glib_test.cpp)
  target_link_libraries(interop_test PRIVATE weft::glib weft_found_glib)
endif()

# Asio is slow to compile, so its tests are built once: for standalone Asio, or for Boost.Asio if that alone is there.
if(TARGET weft_found_asio OR TARGET weft_found_boost_asio)
  target_sources(interop_test PRIVATE asio_blocking_test.cpp asio_context_test.cpp asio_dispatcher_test.cpp
                                      use_task_test.cpp)
  if(TARGET weft_found_asio)
    target_link_libraries(interop_test PRIVATE weft::asio weft_found_asio)
  else()
    target_link_libraries(interop_test PRIVATE weft::boost_asio weft_found_boost_asio)
  endif()
endif()

# Beast is slower still. So it is not built a third time for ThreadSanitizer.
if(TARGET weft_found_boost_asio AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
  weft_gtest(beast_test beast_test.cpp)
  target_link_libraries(beast_test PRIVATE weft::boost_asio weft_found_boost_asio)
  if(TARGET weft_found_openssl)
    target_link_libraries(beast_test PRIVATE weft_found_openssl)
    target_compile_definitions(beast_test PRIVATE WEFT_TEST_TLS)
  endif()
endif()
