add_executable(tanh_replica tanh_replica.cpp)
target_link_libraries(tanh_replica PRIVATE tensordyno_measure)
tensordyno_loads_backends(tanh_replica)

add_executable(team_tests cluster_test.cpp faults_test.cpp parts_test.cpp replicas_test.cpp together_test.cpp)
add_dependencies(team_tests tanh_replica tensordyno tensordyno-cli tensordyno-runner)
tensordyno_uses_stand_ins(team_tests)
target_link_libraries(team_tests PRIVATE tensordyno_team tensordyno_worker GTest::gmock qt_test_main)
target_compile_definitions(team_tests PRIVATE
    REAL_CLI="$<TARGET_FILE:tensordyno-cli>"
    REAL_RUNNER="$<TARGET_FILE:tensordyno-runner>"
    TANH_REPLICA="$<TARGET_FILE:tanh_replica>"
    TWO_HOSTS="${CMAKE_CURRENT_SOURCE_DIR}/two_hosts.sh")
gtest_discover_tests(team_tests DISCOVERY_MODE PRE_TEST)
