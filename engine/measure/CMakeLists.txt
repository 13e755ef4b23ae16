add_library(tensordyno_measure STATIC
    attempts.cpp benchmark.cpp burn_in.cpp bus.cpp checked_pass.cpp conditioning.cpp contest.cpp definition_check.cpp
    diagnosis.cpp dump.cpp dump_folder.cpp executable.cpp exercises.cpp fit.cpp learning.cpp lessons.cpp miniature.cpp
    pauses.cpp peak.cpp prepare.cpp profiler.cpp sampling.cpp self_test.cpp step_check.cpp whole_check.cpp
    stopping.cpp summary.cpp transfers.cpp trial.cpp tuner.cpp tuning_cache.cpp
    together/all_reduce.cpp together/interconnect.cpp together/joining.cpp together/pairs.cpp together/replica.cpp
    together/streams.cpp together/together.cpp)
target_link_libraries(tensordyno_measure
    PUBLIC tensordyno_compile tensordyno_sensors tensordyno_team tensordyno_zoo
    PRIVATE tensordyno_formats)
tensordyno_vectorise(summary.cpp)
