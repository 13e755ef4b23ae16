add_executable(results_tests
    exercise_test.cpp gate_test.cpp judgement_test.cpp rerun_test.cpp run_test.cpp scores_test.cpp selection_test.cpp
    sensor_summary_test.cpp sharing_test.cpp spelling_test.cpp survey_test.cpp team_test.cpp verdict_test.cpp)
target_link_libraries(results_tests PRIVATE tensordyno_results GTest::gmock_main)
gtest_discover_tests(results_tests DISCOVERY_MODE PRE_TEST)
