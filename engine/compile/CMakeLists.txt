add_library(tensordyno_compile STATIC
    drill.cpp fusion.cpp memory_plan.cpp occupancy.cpp plan_check.cpp program.cpp simple_tail.cpp step.cpp
    sweep.cpp thrift.cpp)
target_link_libraries(tensordyno_compile PUBLIC tensordyno_graph)
tensordyno_vectorise(drill.cpp)
