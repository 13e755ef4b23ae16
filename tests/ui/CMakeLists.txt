add_library(widgets_test_main STATIC widgets_main.cpp)
add_dependencies(widgets_test_main stand_in_runner)
target_link_libraries(widgets_test_main PUBLIC tensordyno_ui tensordyno_worker GTest::gtest Qt6::Test)
target_compile_definitions(widgets_test_main PUBLIC STAND_IN_RUNNER="$<TARGET_FILE:stand_in_runner>")

find_package(QCustomPlotQt6 REQUIRED)
add_executable(ui_tests
    checkup_test.cpp layout_test.cpp live_chart_test.cpp loss_chart_test.cpp pages_test.cpp picture_test.cpp
    review_test.cpp window_test.cpp)
target_link_libraries(ui_tests PRIVATE widgets_test_main QCustomPlotQt6::QCustomPlotQt6)
gtest_discover_tests(ui_tests DISCOVERY_MODE PRE_TEST)

# No test: ./dev bench --window runs it.
add_executable(window_bench window_bench.cpp)
target_link_libraries(window_bench PRIVATE widgets_test_main Qt6::Sql)
