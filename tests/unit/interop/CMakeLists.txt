weft_gtest(interop_test awaitable_test.cpp plain_code_test.cpp)
target_link_libraries(interop_test PRIVATE weft::test)
