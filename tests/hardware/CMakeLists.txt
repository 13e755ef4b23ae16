add_executable(tensordyno-operators operators.cpp)
target_link_libraries(tensordyno-operators PRIVATE tensordyno_operator_check)
tensordyno_loads_backends(tensordyno-operators)

add_executable(tensordyno-steps steps.cpp)
target_link_libraries(tensordyno-steps PRIVATE tensordyno_measure)
tensordyno_loads_backends(tensordyno-steps)

foreach(precision fp32 tf32 fp16 bf16)
    add_test(NAME hardware.operators.${precision} COMMAND tensordyno-operators ${precision})
    set_tests_properties(hardware.operators.${precision} PROPERTIES LABELS full TIMEOUT 3600 SKIP_RETURN_CODE 77)
endforeach()

function(tensordyno_script_test name)
    add_test(NAME hardware.${name}
        COMMAND ${TENSORDYNO_PEERS_PYTHON} -s -m pytest --verbose test_${name}.py
        WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(hardware.${name} PROPERTIES ENVIRONMENT PROGRAMS=${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${ARGN})
endfunction()

if(LINUX)
    tensordyno_script_test(gpu_check)
    tensordyno_script_test(nvidia_setup)
    tensordyno_script_test(bundle LABELS full TIMEOUT 1800)
endif()
