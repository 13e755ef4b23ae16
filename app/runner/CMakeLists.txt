add_executable(tensordyno-runner channel.cpp main.cpp member.cpp open_device.cpp team_loops.cpp)
target_link_libraries(tensordyno-runner PRIVATE tensordyno_affinity tensordyno_exits tensordyno_measure Threads::Threads)
tensordyno_loads_backends(tensordyno-runner)
tensordyno_program(tensordyno-runner "Tensordyno's runner")
