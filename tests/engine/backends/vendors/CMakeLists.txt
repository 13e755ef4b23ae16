add_executable(tensordyno_vendor_tests fault_test.cpp loading_test.cpp operator_test.cpp)
target_link_libraries(tensordyno_vendor_tests PRIVATE tensordyno_operator_check tensordyno_test_devices GTest::gmock_main)
tensordyno_loads_backends(tensordyno_vendor_tests)
tensordyno_uses_stand_ins(tensordyno_vendor_tests)

# A process starts one HIP runtime, so each ROCm release is a test of its own.
function(add_vendor_test name filter rocm)
    set(folders cuda-driver nvrtc13 nvrtc12 rocm${rocm} nvidia-libraries amd-libraries)
    list(TRANSFORM folders PREPEND ${STAND_INS}/)
    list(JOIN folders ":" path)
    add_test(NAME engine.vendors.${name} COMMAND tensordyno_vendor_tests --gtest_filter=${filter})
    set_tests_properties(engine.vendors.${name} PROPERTIES
        ENVIRONMENT "TENSORDYNO_LIBRARY_PATH=${path};STAND_IN_LIBRARY_ROCM=${rocm};GOMP_SPINCOUNT=1000"
        ENVIRONMENT_MODIFICATION "CUDA_VISIBLE_DEVICES=unset:;HIP_VISIBLE_DEVICES=unset:;ROCBLAS_TENSILE_LIBPATH=unset:"
        FAIL_REGULAR_EXPRESSION "Stand-in misuse;Running 0 tests")
endfunction()

add_vendor_test(operators.nvidia "Nvidia/VendorOperators.*" 6)
add_vendor_test(operators.rocm5 "Amd/VendorOperators.*/gfx90a_fp16" 5)
add_vendor_test(operators.rocm7 "Amd/VendorOperators.*" 7)
add_vendor_test(float8s "VendorFloat8s.*" 6)
add_vendor_test(faults "*VendorFaults.*:VendorLoading.*" 6)
