add_executable(darknet_tests darknet_test.cpp darknet_values_test.cpp)
target_link_libraries(darknet_tests PRIVATE tensordyno_test_devices GTest::gmock_main)
tensordyno_loads_backends(darknet_tests)
add_test(NAME imports.darknet COMMAND darknet_tests)

# tests/peers/language runs this one.
add_executable(gguf_fuzz gguf_fuzz.cpp)
target_link_libraries(gguf_fuzz PRIVATE tensordyno_kernels tensordyno_models)

# tests/peers/own_models runs these two.
add_executable(onnx_cases onnx_cases.cpp)
target_link_libraries(onnx_cases PRIVATE tensordyno_test_devices)
tensordyno_loads_backends(onnx_cases)

add_executable(onnx_fuzz onnx_fuzz.cpp)
target_link_libraries(onnx_fuzz PRIVATE tensordyno_kernels tensordyno_models)
