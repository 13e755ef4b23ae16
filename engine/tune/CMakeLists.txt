add_library(tensordyno_tune STATIC
    attempts.cpp autotuning.cpp proxy.cpp tuner.cpp tuning_cache.cpp)
target_link_libraries(tensordyno_tune PUBLIC tensordyno_verify PRIVATE tensordyno_analysis)
