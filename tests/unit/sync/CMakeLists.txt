weft_gtest(sync_test channel_test.cpp element_test.cpp lock_test.cpp produce_test.cpp select_test.cpp)
