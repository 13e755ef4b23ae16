add_library(tensordyno_core STATIC
    chat_models.cpp file_settings.cpp json.cpp language.cpp microbenchmark.cpp names.cpp quantities.cpp run.cpp sensor_summary.cpp
    sizes.cpp spelling.cpp text.cpp work.cpp)
target_link_libraries(tensordyno_core PUBLIC fmt::fmt nlohmann_json::nlohmann_json)
set_source_files_properties(names.cpp PROPERTIES COMPILE_DEFINITIONS TENSORDYNO_VERSION="${PROJECT_VERSION}")
tensordyno_hash_engine(tensordyno_core)
