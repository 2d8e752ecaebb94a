weft_gtest(dump_test dump_test.cpp dump_threads_test.cpp)
target_link_libraries(dump_test PRIVATE weft::test)
weft_include_json(dump_test)
