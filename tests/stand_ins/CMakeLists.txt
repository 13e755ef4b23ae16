# Stand-ins for the vendors' drivers and libraries. Each lies in a folder of its own, so that a test can leave any out.
set(STAND_INS ${PROJECT_BINARY_DIR}/stand-ins CACHE INTERNAL "")
add_custom_target(tensordyno_stand_ins)

add_library(tensordyno_simulated_gpu SHARED
    cards.cpp fibers.cpp host_compiler.cpp instructions.cpp memory.cpp modules.cpp streams.cpp)
target_link_libraries(tensordyno_simulated_gpu PRIVATE tensordyno_system ${CMAKE_DL_LIBS})
tensordyno_embed(tensordyno_simulated_gpu standInTexts tests/stand_ins/image.h host_prelude.kernel)
set_property(SOURCE host_compiler.cpp PROPERTY COMPILE_DEFINITIONS
    HOST_COMPILER="${CMAKE_CXX_COMPILER}" KERNEL_CACHE="${STAND_INS}/cache")
set_property(SOURCE fibers.cpp PROPERTY COMPILE_OPTIONS -fno-sanitize=address -fcf-protection=none) # it swaps stacks

find_path(HIP_INCLUDE_DIR hip/hip_runtime_api.h PATHS /opt/rocm/include REQUIRED)
add_library(tensordyno_hip_headers INTERFACE)
target_include_directories(tensordyno_hip_headers SYSTEM INTERFACE ${HIP_INCLUDE_DIR})
target_compile_definitions(tensordyno_hip_headers INTERFACE __HIP_PLATFORM_AMD__)

function(stand_in_library target folder file)
    add_library(${target} MODULE ${ARGN})
    set_target_properties(${target} PROPERTIES
        PREFIX "" OUTPUT_NAME ${file} SUFFIX "" LIBRARY_OUTPUT_DIRECTORY ${STAND_INS}/${folder})
    target_link_libraries(${target} PRIVATE tensordyno_simulated_gpu)
    add_dependencies(tensordyno_stand_ins ${target})
endfunction()

# Defines STAND_INS, the parent of those folders.
function(tensordyno_uses_stand_ins target)
    add_dependencies(${target} tensordyno_stand_ins tensordyno_backends)
    target_compile_definitions(${target} PRIVATE STAND_INS="${STAND_INS}")
endfunction()

stand_in_library(stand_in_cuda cuda-driver libcuda.so.1 cuda_driver.cpp)
target_link_libraries(stand_in_cuda PRIVATE tensordyno_cuda_headers)

stand_in_library(stand_in_nvml nvml libnvidia-ml.so.1 nvml.cpp)
target_link_libraries(stand_in_nvml PRIVATE tensordyno_cuda_headers)

foreach(major 12 13)
    stand_in_library(stand_in_nvrtc${major} nvrtc${major} libnvrtc.so.${major} nvrtc.cpp)
    target_link_libraries(stand_in_nvrtc${major} PRIVATE tensordyno_cuda_headers)
    target_compile_definitions(stand_in_nvrtc${major} PRIVATE CUDA_MAJOR=${major})
endforeach()

foreach(major 5 6 7)
    stand_in_library(stand_in_hip${major} rocm${major} libamdhip64.so.${major} hip_runtime.cpp)
    target_link_libraries(stand_in_hip${major} PRIVATE tensordyno_hip_headers)
    target_compile_definitions(stand_in_hip${major} PRIVATE ROCM_MAJOR=${major})
endforeach()

# Early in ROCm 5, hipRTC was a part of the runtime.
target_sources(stand_in_hip5 PRIVATE hiprtc.cpp)
foreach(major 6 7)
    stand_in_library(stand_in_hiprtc${major} rocm${major} libhiprtc.so.${major} hiprtc.cpp)
    target_compile_definitions(stand_in_hiprtc${major} PRIVATE ROCM_MAJOR=${major})
endforeach()

add_subdirectory(vendors)
