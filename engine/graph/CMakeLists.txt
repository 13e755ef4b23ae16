add_library(tensordyno_graph STATIC
    attention_operators.cpp attention_search.cpp bounds.cpp bundling.cpp data_type.cpp
    dependence.cpp evaluation.cpp fill.cpp gradient_rules.cpp
    gradients.cpp graph.cpp host_tensor.cpp int8_blocks.cpp language_model.cpp language_operators.cpp lower.cpp net.cpp
    operators.cpp quantise.cpp rearranging.cpp recurrence.cpp reference.cpp reference_attention.cpp
    reference_copies.cpp reference_language.cpp
    reference_rows.cpp reference_windows.cpp routines.cpp shape.cpp training.cpp view.cpp weight_blocks.cpp)
target_link_libraries(tensordyno_graph PUBLIC tensordyno_core OpenMP::OpenMP_CXX)
tensordyno_vectorise(data_type.cpp fill.cpp host_tensor.cpp reference.cpp reference_attention.cpp
    reference_windows.cpp)
