add_subdirectory(results)
if(NOT TENSORDYNO_ENGINE)
    return()
endif()

find_package(OpenMP REQUIRED COMPONENTS CXX)

add_subdirectory(graph)
add_subdirectory(zoo)
add_subdirectory(compile)
add_subdirectory(system)
add_subdirectory(measure)
add_subdirectory(kernels)
add_subdirectory(backends)
