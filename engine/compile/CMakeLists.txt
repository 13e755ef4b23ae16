add_library(tensordyno_compile STATIC
    attention.cpp drill.cpp fusion.cpp memory_plan.cpp occupancy.cpp plan_check.cpp program.cpp row_groups.cpp
    simple_tail.cpp step.cpp sweep.cpp thrift.cpp)
target_link_libraries(tensordyno_compile PUBLIC tensordyno_graph)
tensordyno_vectorise(drill.cpp)
