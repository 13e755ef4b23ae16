add_library(qt_test_main STATIC core_main.cpp)
target_link_libraries(qt_test_main PUBLIC GTest::gtest Qt6::Core)

add_executable(db_tests history_test.cpp import_test.cpp llama_bench_test.cpp verdict_document_test.cpp)
target_link_libraries(db_tests PRIVATE tensordyno_db Qt6::Sql GTest::gmock qt_test_main)
gtest_discover_tests(db_tests DISCOVERY_MODE PRE_TEST)
