add_library(tensordyno_verify STATIC
    checked_pass.cpp conditioning.cpp definition_check.cpp diagnosis.cpp part_check.cpp spot_check.cpp step_check.cpp
    summary.cpp whole_check.cpp)
target_link_libraries(tensordyno_verify PUBLIC tensordyno_runtime)
tensordyno_vectorise(summary.cpp)
