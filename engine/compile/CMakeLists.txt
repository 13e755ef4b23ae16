add_library(tensordyno_compile STATIC
    attention_step.cpp compound.cpp fusion.cpp gate_masks.cpp implicit_gemm.cpp memory_plan.cpp occupancy.cpp
    packed_weights.cpp plan_check.cpp program.cpp recomputation.cpp row_groups.cpp scaled_epilogue.cpp
    simple_epilogue.cpp step.cpp types.cpp utility_kernel.cpp)
target_link_libraries(tensordyno_compile PUBLIC tensordyno_graph)
tensordyno_vectorise(utility_kernel.cpp)
