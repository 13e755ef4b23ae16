find_package(hwy REQUIRED)

# Apart from the module, so that tests can offer bf16 on any processor.
add_library(tensordyno_cpu_core STATIC
    attention.cpp attention_gradient.cpp
    contraction.cpp copies.cpp cpu_device.cpp dot_products.cpp epilogue.cpp formula.cpp
    integers.cpp interpreter.cpp language.cpp level_sums.cpp levels.cpp linear.cpp matmul.cpp onednn.cpp
    onednn_scaling.cpp pairs.cpp patches.cpp resize.cpp rows.cpp simd.cpp simd_levels.cpp
    simd_language.cpp simd_patches.cpp simd_rows.cpp simd_tiles.cpp simd_weights.cpp simd_windows.cpp stretches.cpp
    tensor.cpp utility_kernels.cpp weight_gradient.cpp widening.cpp windows.cpp winograd.cpp
    winograd_weight_gradient.cpp)
target_link_libraries(tensordyno_cpu_core PUBLIC tensordyno_compile tensordyno_system PRIVATE DNNL::dnnl hwy::hwy)
# oneDNN may need a newer C++ runtime than the linker sees; tensordyno_loads_backends gives it to a program.
target_link_options(tensordyno_cpu_core INTERFACE $<$<PLATFORM_ID:Linux>:LINKER:--allow-shlib-undefined>)
tensordyno_vectorise(formula.cpp interpreter.cpp language.cpp simd_language.cpp simd_levels.cpp simd_patches.cpp
    simd_rows.cpp simd_tiles.cpp simd_weights.cpp simd_windows.cpp)

tensordyno_backend(cpu cpu_backend.cpp)
target_link_libraries(tensordyno_cpu PRIVATE tensordyno_cpu_core)
if(MINGW)
    target_sources(tensordyno_cpu PRIVATE openmp_runtime.cpp)
endif()
