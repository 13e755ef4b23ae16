add_executable(system_tests host_test.cpp sensors_test.cpp wddm_test.cpp)
target_link_libraries(system_tests PRIVATE tensordyno_analysis tensordyno_sensors GTest::gmock_main)
gtest_discover_tests(system_tests DISCOVERY_MODE PRE_TEST)

if(LINUX)
    add_test(NAME system.windows-libraries
        COMMAND ${TENSORDYNO_PEERS_PYTHON} -s -m pytest --verbose test_libraries.py
        WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/windows)
    set_tests_properties(system.windows-libraries PROPERTIES LABELS full TIMEOUT 900)
endif()
