add_library(tensordyno_graph STATIC
    bounds.cpp dependence.cpp fill.cpp gradient_rules.cpp gradients.cpp graph.cpp host_tensor.cpp lower.cpp net.cpp
    operators.cpp rearranging.cpp recurrence.cpp reference.cpp reference_copies.cpp reference_windows.cpp shape.cpp
    training.cpp view.cpp)
target_link_libraries(tensordyno_graph PUBLIC tensordyno_core OpenMP::OpenMP_CXX)
tensordyno_vectorise(fill.cpp host_tensor.cpp reference.cpp reference_windows.cpp)
