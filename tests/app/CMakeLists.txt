# The programs find their runner beside themselves, so the stand-in gets a folder with copies of them.
set(stand_in_folder ${CMAKE_CURRENT_BINARY_DIR}/stand-in)
add_executable(stand_in_runner stand_in_runner.cpp)
target_link_libraries(stand_in_runner PRIVATE tensordyno_analysis)
set_target_properties(stand_in_runner PROPERTIES
    OUTPUT_NAME tensordyno-runner
    RUNTIME_OUTPUT_DIRECTORY ${stand_in_folder})
add_custom_target(stand_in_programs
    COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_FILE:tensordyno> $<TARGET_FILE:tensordyno-cli>
            ${stand_in_folder}
    DEPENDS stand_in_runner tensordyno tensordyno-cli
    VERBATIM)

add_executable(app_tests cli_test.cpp discovery_test.cpp history_cli_test.cpp review_cli_test.cpp suites_test.cpp)
add_dependencies(app_tests stand_in_programs)
target_link_libraries(app_tests PRIVATE tensordyno_db qt_test_main)
target_compile_definitions(app_tests PRIVATE
    STAND_IN_FOLDER="${stand_in_folder}"
    REAL_CLI="$<TARGET_FILE:tensordyno-cli>")
if(TENSORDYNO_ENGINE)
    target_sources(app_tests PRIVATE end_to_end_test.cpp)
endif()
gtest_discover_tests(app_tests DISCOVERY_MODE PRE_TEST)

if(TENSORDYNO_ENGINE)
    find_package(Vulkan REQUIRED)
    find_library(LAVAPIPE vulkan_lvp REQUIRED)
    add_library(stand_in_vulkan_driver MODULE stand_in_vulkan_driver.cpp)
    target_link_libraries(stand_in_vulkan_driver PRIVATE tensordyno_system Vulkan::Headers)
    target_compile_definitions(stand_in_vulkan_driver PRIVATE LAVAPIPE="${LAVAPIPE}")

    add_executable(drivers_tests drivers_test.cpp)
    add_dependencies(drivers_tests stand_in_vulkan_driver tensordyno-cli tensordyno-runner)
    tensordyno_uses_stand_ins(drivers_tests)
    target_link_libraries(drivers_tests PRIVATE tensordyno_analysis GTest::gmock qt_test_main)
    target_compile_definitions(drivers_tests PRIVATE
        LAVAPIPE="${LAVAPIPE}"
        STAND_IN_VULKAN_DRIVER="$<TARGET_FILE:stand_in_vulkan_driver>"
        REAL_CLI="$<TARGET_FILE:tensordyno-cli>"
        REAL_RUNNER="$<TARGET_FILE:tensordyno-runner>")
    gtest_discover_tests(drivers_tests DISCOVERY_MODE PRE_TEST)
endif()
