# The fault campaign. See docs/developers/reliability.md.
add_executable(campaign_engine_tests endurance_test.cpp kernel_faults.cpp planted_faults_test.cpp random_graphs_test.cpp)
target_link_libraries(campaign_engine_tests PRIVATE tensordyno_cpu_core tensordyno_test_devices GTest::gtest_main)
tensordyno_loads_backends(campaign_engine_tests)
tensordyno_uses_stand_ins(campaign_engine_tests)

add_executable(campaign_import_tests import_fuzz_test.cpp)
target_link_libraries(campaign_import_tests PRIVATE tensordyno_db tensordyno_graph qt_test_main)

function(add_campaign_test name)
    add_test(NAME campaign.${name} COMMAND ${ARGN} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(campaign.${name} PROPERTIES
        ENVIRONMENT "GOMP_SPINCOUNT=1000;TENSORDYNO_LIBRARY_PATH=${STAND_INS}/cuda-driver:${STAND_INS}/nvrtc13:${STAND_INS}/rocm6"
        FAIL_REGULAR_EXPRESSION "Stand-in misuse;Running 0 tests"
        TIMEOUT 3600)
endfunction()

add_campaign_test(kernel-faults campaign_engine_tests --gtest_filter=PlantedFaults.*)
add_campaign_test(sound-models campaign_engine_tests --gtest_filter=SoundModels.*)
add_campaign_test(graphs campaign_engine_tests --gtest_filter=RandomGraphs.*)
add_campaign_test(memory campaign_engine_tests --gtest_filter=Endurance.*)
add_campaign_test(imports campaign_import_tests)

# In a mount namespace of its own, where it makes full and read-only disks.
add_campaign_test(programs unshare --map-root-user --mount ${TENSORDYNO_PEERS_PYTHON} -s -m pytest --verbose --capture=no
    --cli=$<TARGET_FILE:tensordyno-cli> --stand-in-cli=${PROJECT_BINARY_DIR}/tests/app/stand-in/tensordyno-cli)
