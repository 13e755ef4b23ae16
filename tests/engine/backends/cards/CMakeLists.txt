find_path(LIBDRM_HEADERS i915_drm.h PATH_SUFFIXES libdrm REQUIRED)
add_library(intel_stand_in MODULE intel_stand_in.cpp)
target_include_directories(intel_stand_in SYSTEM PRIVATE ${LIBDRM_HEADERS})
target_link_libraries(intel_stand_in PRIVATE ${CMAKE_DL_LIBS})

add_executable(tensordyno_card_tests card.cpp compiler_test.cpp submission_test.cpp)
add_dependencies(tensordyno_card_tests intel_stand_in)
target_link_libraries(tensordyno_card_tests PRIVATE tensordyno_operator_check tensordyno_test_devices GTest::gmock_main)
target_link_options(tensordyno_card_tests PRIVATE
    LINKER:--wrap=vkCreateDevice,--wrap=vkCreateComputePipelines,--wrap=vkQueueSubmit,--wrap=vkWaitForFences)

add_executable(tensordyno_swiftshader_tests swiftshader_test.cpp)
target_link_libraries(tensordyno_swiftshader_tests
    PRIVATE tensordyno_operator_check tensordyno_vulkan_core GTest::gmock_main)

function(add_card_test name card program filter)
    add_test(NAME engine.cards.${name}
        COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/on-card.sh ${card} $<TARGET_FILE:${program}> --gtest_filter=${filter})
    set_tests_properties(engine.cards.${name} PROPERTIES
        ENVIRONMENT "INTEL_STAND_IN=$<TARGET_FILE:intel_stand_in>;GOMP_SPINCOUNT=1000"
        SKIP_RETURN_CODE 77
        ${ARGN})
endfunction()

foreach(card polaris10 navi31 arc-a770 arc-b580)
    add_card_test(${card} ${card} tensordyno_card_tests "Card.*")
endforeach()
foreach(card polaris10 vega10 navi21 navi31 gfx1201 renoir phoenix tiger-lake arc-a770 arc-b580 lunar-lake)
    add_card_test(${card}.exhaustive ${card} tensordyno_card_tests "*" LABELS full TIMEOUT 3600)
endforeach()
add_card_test(swiftshader swiftshader tensordyno_swiftshader_tests "SwiftShader.*")
add_card_test(swiftshader.exhaustive swiftshader tensordyno_swiftshader_tests "Exhaustive*" LABELS full TIMEOUT 3600)
