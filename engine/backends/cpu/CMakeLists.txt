find_package(hwy REQUIRED)

tensordyno_backend(cpu contraction.cpp cpu_backend.cpp formula.cpp onednn.cpp simd.cpp tail.cpp weight_gradient.cpp windows.cpp
    winograd.cpp)
target_link_libraries(tensordyno_cpu PRIVATE DNNL::dnnl hwy::hwy)
tensordyno_vectorise(contraction.cpp formula.cpp simd.cpp weight_gradient.cpp)
