add_library(tensordyno_system STATIC
    backends.cpp files.cpp host.cpp library.cpp $<IF:$<PLATFORM_ID:Windows>,platform_windows.cpp,platform_linux.cpp>)
target_link_libraries(tensordyno_system PUBLIC tensordyno_compile PRIVATE ${CMAKE_DL_LIBS})

add_library(tensordyno_sensors STATIC sensors/linux_files.cpp sensors/monitor.cpp sensors/nvml.cpp sensors/sensors.cpp)
target_link_libraries(tensordyno_sensors PUBLIC tensordyno_system Threads::Threads PRIVATE tensordyno_cuda_headers)
