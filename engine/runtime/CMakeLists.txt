add_library(tensordyno_runtime STATIC
    backends.cpp executable.cpp fit.cpp rankings.cpp transfers.cpp trial.cpp)
target_link_libraries(tensordyno_runtime PUBLIC tensordyno_kernels tensordyno_models tensordyno_system)
