add_library(tensordyno_measure STATIC
    arithmetic_loop.cpp benchmark.cpp ceilings.cpp decoding.cpp dump.cpp fp32_pass.cpp language_dump.cpp pauses.cpp
    precision_notes.cpp prepare.cpp profiler.cpp sampling.cpp stateless.cpp stopping.cpp synthetic_data.cpp
    kinds/arithmetic.cpp kinds/bandwidth.cpp kinds/burn_in.cpp kinds/generative.cpp kinds/kinds.cpp
    kinds/language.cpp kinds/large_product.cpp kinds/latency.cpp kinds/layer.cpp kinds/learning.cpp
    kinds/model.cpp kinds/self_test.cpp kinds/transfer.cpp
    together/all_reduce.cpp together/interconnect.cpp together/joining.cpp together/pairs.cpp together/replica.cpp
    together/streams.cpp together/together.cpp)
target_link_libraries(tensordyno_measure PUBLIC tensordyno_analysis tensordyno_sensors tensordyno_team tensordyno_tune)
