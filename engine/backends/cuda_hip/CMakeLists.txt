add_library(tensordyno_cuda_hip STATIC
    backend.cpp collectives.cpp compiler.cpp device.cpp driver.cpp gpu.cpp modules.cpp recorded_pass.cpp
    vendor_contractions.cpp vendor_linear.cpp vendor_op.cpp)
target_link_libraries(tensordyno_cuda_hip PUBLIC tensordyno_kernels tensordyno_system)
