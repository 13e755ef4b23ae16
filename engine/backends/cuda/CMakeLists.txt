# Apart from the module, so that tests can compile for any card without having one.
add_library(tensordyno_nvrtc STATIC nvrtc.cpp peak_instructions.cpp)
target_link_libraries(tensordyno_nvrtc PUBLIC tensordyno_cuda_hip tensordyno_cuda_headers)

tensordyno_backend(cuda cublaslt.cpp cuda_api.cpp cudnn.cpp cudnn_api.cpp)
target_link_libraries(tensordyno_cuda PRIVATE tensordyno_nvrtc)
