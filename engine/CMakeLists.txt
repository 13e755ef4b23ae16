add_subdirectory(results)
if(NOT TENSORDYNO_ENGINE)
    return()
endif()

find_package(OpenMP REQUIRED COMPONENTS CXX)
if(NOT MSVC)
    # By flag and not by path: a newer libgomp that comes with oneDNN is meant to take the compiler's place.
    set_target_properties(OpenMP::OpenMP_CXX PROPERTIES INTERFACE_LINK_LIBRARIES "${OpenMP_CXX_FLAGS}")
endif()

add_subdirectory(graph)
add_subdirectory(zoo)
add_subdirectory(compile)
add_subdirectory(system)
add_subdirectory(measure)
add_subdirectory(kernels)
add_subdirectory(backends)
add_subdirectory(team)
