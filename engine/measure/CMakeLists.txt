add_library(tensordyno_measure STATIC
    benchmark.cpp dump.cpp pauses.cpp prepare.cpp profiler.cpp sampling.cpp stopping.cpp synthetic_data.cpp
    kinds/burn_in.cpp kinds/bus.cpp kinds/learning.cpp kinds/microbenchmarks.cpp kinds/peak.cpp kinds/self_test.cpp
    together/all_reduce.cpp together/interconnect.cpp together/joining.cpp together/pairs.cpp together/replica.cpp
    together/streams.cpp together/together.cpp)
target_link_libraries(tensordyno_measure PUBLIC tensordyno_analysis tensordyno_sensors tensordyno_team tensordyno_tune)
