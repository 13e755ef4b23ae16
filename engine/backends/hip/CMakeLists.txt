# Apart from the module, so that tests can compile for any card without having one.
add_library(tensordyno_hiprtc STATIC hiprtc.cpp peak_instructions.cpp runtime.cpp)
target_link_libraries(tensordyno_hiprtc PUBLIC tensordyno_cuda_hip)

tensordyno_backend(hip hip_api.cpp miopen.cpp miopen_api.cpp rocblas.cpp rocblas_api.cpp)
target_link_libraries(tensordyno_hip PRIVATE tensordyno_hiprtc)
