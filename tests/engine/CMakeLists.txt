# These need none of the engine that computes.
add_executable(analysis_tests
    analysis/checkup_test.cpp analysis/ranking_test.cpp analysis/gate_test.cpp analysis/judgement_test.cpp analysis/metrics_test.cpp
    analysis/scores_test.cpp analysis/sharing_test.cpp analysis/verdict_test.cpp
    core/microbenchmark_test.cpp core/run_test.cpp core/sensor_summary_test.cpp core/spelling_test.cpp
    planning/language_selection_test.cpp planning/rerun_test.cpp planning/selection_test.cpp planning/survey_test.cpp
    planning/team_test.cpp)
target_link_libraries(analysis_tests PRIVATE tensordyno_analysis GTest::gmock_main)
gtest_discover_tests(analysis_tests DISCOVERY_MODE PRE_TEST)

add_executable(openmp_runtime_tests
    backends/openmp_runtime_test.cpp ${PROJECT_SOURCE_DIR}/engine/backends/cpu/openmp_runtime.cpp)
target_compile_options(openmp_runtime_tests PRIVATE -fopenmp)
target_link_libraries(openmp_runtime_tests PRIVATE GTest::gmock_main)
gtest_discover_tests(openmp_runtime_tests DISCOVERY_MODE PRE_TEST)

if(NOT TENSORDYNO_ENGINE)
    return()
endif()

add_library(tensordyno_operator_check STATIC operator_check.cpp)
target_link_libraries(tensordyno_operator_check PUBLIC tensordyno_measure GTest::gtest)

add_library(tensordyno_test_devices STATIC devices.cpp)
target_link_libraries(tensordyno_test_devices PUBLIC tensordyno_measure tensordyno_vulkan_core)

find_package(hwy REQUIRED)
add_executable(tensordyno_engine_tests
    backends/attention_test.cpp backends/cpu_bf16_test.cpp backends/cpu_tiles_test.cpp backends/cpu_winograd_test.cpp
    backends/int8_test.cpp backends/operator_test.cpp backends/vulkan_test.cpp backends/weight_types_test.cpp
    backends/workgroup_matrices_test.cpp
    compile/compile_test.cpp compile/compound_test.cpp compile/gpu_fusion_test.cpp compile/recomputation_test.cpp
    graph/graph_test.cpp graph/routines_test.cpp graph/types_test.cpp
    measure/language_test.cpp measure/microbenchmark_test.cpp measure/measure_test.cpp measure/methods_test.cpp
    measure/sampling_test.cpp measure/self_test_test.cpp
    models/decoder_test.cpp models/generative_test.cpp models/zoo_test.cpp
    verify/definition_check_test.cpp verify/spot_check_test.cpp verify/step_check_test.cpp
    verify/verification_test.cpp)
target_link_libraries(tensordyno_engine_tests
    PRIVATE tensordyno_cpu_core tensordyno_kernels tensordyno_operator_check tensordyno_test_devices GTest::gmock_main
            hwy::hwy)
tensordyno_loads_backends(tensordyno_engine_tests)

add_executable(tensordyno_tuner_tests tune/tuner_test.cpp)
target_link_libraries(tensordyno_tuner_tests PRIVATE tensordyno_test_devices GTest::gmock_main)
tensordyno_loads_backends(tensordyno_tuner_tests)
add_test(NAME engine.tuner COMMAND tensordyno_tuner_tests)
set_tests_properties(engine.tuner PROPERTIES ENVIRONMENT "GOMP_SPINCOUNT=1000")

add_executable(tensordyno_learning_tests measure/learning_test.cpp)
target_link_libraries(tensordyno_learning_tests PRIVATE tensordyno_test_devices GTest::gmock_main)
tensordyno_loads_backends(tensordyno_learning_tests)
add_test(NAME engine.learning COMMAND tensordyno_learning_tests --gtest_filter=-Exhaustive*)
add_test(NAME engine.learning.exhaustive COMMAND tensordyno_learning_tests --gtest_filter=Exhaustive*)
set_tests_properties(engine.learning engine.learning.exhaustive PROPERTIES ENVIRONMENT "GOMP_SPINCOUNT=1000")
set_tests_properties(engine.learning.exhaustive PROPERTIES LABELS full TIMEOUT 3600)

# Each is one process, so that its tests share their compiled kernels.
function(add_engine_test name filter)
    add_test(NAME engine.${name} COMMAND tensordyno_engine_tests --gtest_filter=${filter})
    set_tests_properties(engine.${name} PROPERTIES
        ENVIRONMENT "VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation;GOMP_SPINCOUNT=1000"
        FAIL_REGULAR_EXPRESSION "Validation Error;Running 0 tests"
        ${ARGN})
endfunction()

add_engine_test(host "-*Operators*:Vulkan*:Exhaustive*")
add_engine_test(vulkan "Vulkan*")
add_engine_test(operators.cpu "Cpu/Operators*")
add_engine_test(operators.vulkan "Software/Operators*")
# Lavapipe's subgroups then have 4 and 16 lanes. Its matrices need 8: at 4 it has none, and at 16 its compiler crashes.
foreach(bits 128 512)
    add_engine_test(operators.vulkan.${bits}-bit "Software/Operators*" LABELS full)
    set_property(TEST engine.operators.vulkan.${bits}-bit APPEND PROPERTY
        ENVIRONMENT LP_NATIVE_VECTOR_WIDTH=${bits} TENSORDYNO_VULKAN_NO_MATRICES=1)
endforeach()
add_engine_test(operators.vulkan.exhaustive "Exhaustive*" LABELS full TIMEOUT 3600)

if(LINUX AND NOT CMAKE_CXX_FLAGS MATCHES -fsanitize) # a sanitizer must be the first library that is loaded
    add_subdirectory(backends/cards)
endif()
add_subdirectory(backends/cuda_hip)
add_subdirectory(backends/vendors)
add_subdirectory(system)
