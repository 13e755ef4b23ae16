add_custom_target(tensordyno_backends)

# A module in bin/backends/, named after its API. MPI's lies there too.
function(tensordyno_backend api)
    set(target tensordyno_${api})
    add_library(${target} MODULE ${ARGN})
    set_target_properties(${target} PROPERTIES
        OUTPUT_NAME ${api} PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/backends)
    target_sources(${target} PRIVATE $<$<PLATFORM_ID:Windows>:${CMAKE_CURRENT_FUNCTION_LIST_DIR}/backend.def>)
    install(TARGETS ${target} DESTINATION ${TENSORDYNO_PROGRAM_DIR}/backends)
    set_property(TARGET ${target} PROPERTY INSTALL_RPATH $ORIGIN/../lib)
    target_link_libraries(${target} PRIVATE tensordyno_compile tensordyno_system)
    add_dependencies(tensordyno_backends ${target})
endfunction()

find_package(dnnl 3 REQUIRED)

# The backends' libraries may bring a newer C++ runtime than the system's. The first one loaded serves the whole
# process, so a program that loads backends must look in their folder first.
get_target_property(library DNNL::dnnl LOCATION)
cmake_path(GET library PARENT_PATH folder)
set(TENSORDYNO_BACKEND_RUNTIME ${folder} CACHE INTERNAL "")
function(tensordyno_loads_backends target)
    set_property(TARGET ${target} APPEND PROPERTY BUILD_RPATH ${TENSORDYNO_BACKEND_RUNTIME})
    add_dependencies(${target} tensordyno_backends)
endfunction()

# NVIDIA's headers, from a toolkit or from conda-forge. Nothing of NVIDIA's is linked.
find_path(CUDA_INCLUDE_DIR cublasLt.h PATHS ENV CUDA_PATH /usr/local/cuda
    PATH_SUFFIXES targets/x86_64-linux/include include REQUIRED)
find_path(CUDNN_INCLUDE_DIR cudnn.h PATHS ${CUDA_INCLUDE_DIR} REQUIRED)
add_library(tensordyno_cuda_headers INTERFACE)
target_include_directories(tensordyno_cuda_headers SYSTEM INTERFACE ${CUDA_INCLUDE_DIR} ${CUDNN_INCLUDE_DIR})

add_subdirectory(cpu)
add_subdirectory(vulkan)
add_subdirectory(cuda_hip)
add_subdirectory(cuda)
add_subdirectory(hip)
