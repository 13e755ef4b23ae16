add_executable(tensordyno_cuda_hip_tests compiler_test.cpp disassembly_test.cpp driver_test.cpp operator_test.cpp)
target_link_libraries(tensordyno_cuda_hip_tests
    PRIVATE tensordyno_hip_headers tensordyno_hiprtc tensordyno_nvrtc tensordyno_operator_check tensordyno_test_devices
            GTest::gmock_main)
tensordyno_loads_backends(tensordyno_cuda_hip_tests)
tensordyno_uses_stand_ins(tensordyno_cuda_hip_tests)

function(add_cuda_hip_test name filter folders)
    list(JOIN folders ":" path)
    add_test(NAME engine.${name} COMMAND tensordyno_cuda_hip_tests --gtest_filter=${filter})
    set_tests_properties(engine.${name} PROPERTIES
        ENVIRONMENT "TENSORDYNO_LIBRARY_PATH=${path};GOMP_SPINCOUNT=1000"
        ENVIRONMENT_MODIFICATION "CUDA_VISIBLE_DEVICES=unset:;HIP_VISIBLE_DEVICES=unset:"
        FAIL_REGULAR_EXPRESSION "Stand-in misuse;Running 0 tests"
        ${ARGN})
endfunction()

set(drivers cuda-driver nvrtc13 nvrtc12 rocm6)
list(TRANSFORM drivers PREPEND ${STAND_INS}/)
add_cuda_hip_test(drivers "DriverTable.*:Submissions.*:Transfers.*" "${drivers}")
add_cuda_hip_test(simulated.cuda "Simulated/*/sm_*" "${drivers}")
add_cuda_hip_test(simulated.hip "Simulated/*/gfx*" "${drivers}")
add_cuda_hip_test(simulated.cuda.exhaustive "Exhaustive*/EveryCandidate*/sm_*" "${drivers}" LABELS full TIMEOUT 3600)
add_cuda_hip_test(simulated.hip.exhaustive "Exhaustive*/EveryCandidate*/gfx*" "${drivers}" LABELS full TIMEOUT 3600)

# Where ./dev puts the real compilers, and then the usual places.
set(compilers test-cuda13 test-cuda12 test-rocm)
list(TRANSFORM compilers REPLACE ".+" "${PROJECT_SOURCE_DIR}/.deps/\\0/lib")
add_cuda_hip_test(compilers "Real*" "${compilers};")
foreach(target sm_50 sm_60 sm_70 sm_75 sm_80 sm_86 sm_89 sm_90 sm_100 sm_120
               gfx900 gfx90a gfx942 gfx1030 gfx1100 gfx1201)
    add_cuda_hip_test(compilers.${target} "Exhaustive/EveryVariant.*/${target}" "${compilers};" LABELS full TIMEOUT 3600)
endforeach()

if(TENSORDYNO_FRONT_ENDS)
    add_executable(tensordyno_driver_fault_tests fault_test.cpp suites_test.cpp)
    target_link_libraries(tensordyno_driver_fault_tests PRIVATE nlohmann_json::nlohmann_json qt_test_main GTest::gmock)
    target_compile_definitions(tensordyno_driver_fault_tests PRIVATE REAL_CLI="$<TARGET_FILE:tensordyno-cli>")
    add_dependencies(tensordyno_driver_fault_tests tensordyno-cli tensordyno-runner)
    tensordyno_uses_stand_ins(tensordyno_driver_fault_tests)
    gtest_discover_tests(tensordyno_driver_fault_tests DISCOVERY_MODE PRE_TEST)
endif()
