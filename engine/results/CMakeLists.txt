add_library(tensordyno_results STATIC json.cpp names.cpp statistics.cpp)
target_link_libraries(tensordyno_results PUBLIC fmt::fmt nlohmann_json::nlohmann_json)
set_source_files_properties(names.cpp PROPERTIES COMPILE_DEFINITIONS TENSORDYNO_VERSION="${PROJECT_VERSION}")
