add_library(tensordyno_tune STATIC
    attempts.cpp contest.cpp miniature.cpp tuner.cpp tuning_cache.cpp)
target_link_libraries(tensordyno_tune PUBLIC tensordyno_verify PRIVATE tensordyno_analysis)
