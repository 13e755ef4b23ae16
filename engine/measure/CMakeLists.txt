add_library(tensordyno_measure STATIC
    benchmark.cpp checked_pass.cpp contest.cpp diagnosis.cpp dump.cpp executable.cpp fit.cpp learning.cpp lessons.cpp
    miniature.cpp prepare.cpp step_check.cpp stopping.cpp summary.cpp transfers.cpp trial.cpp tuner.cpp tuning_cache.cpp)
target_link_libraries(tensordyno_measure
    PUBLIC tensordyno_compile tensordyno_sensors tensordyno_zoo
    PRIVATE tensordyno_formats)
tensordyno_vectorise(summary.cpp)
