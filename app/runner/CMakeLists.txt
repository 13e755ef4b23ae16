add_executable(tensordyno-runner main.cpp)
target_link_libraries(tensordyno-runner PRIVATE tensordyno_measure Threads::Threads)
tensordyno_loads_backends(tensordyno-runner)
