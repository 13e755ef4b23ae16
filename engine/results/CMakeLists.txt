add_library(tensordyno_results STATIC
    comparison.cpp default_route.cpp identity.cpp json.cpp lambda_batches.cpp methods.cpp names.cpp quantities.cpp
    run.cpp score_wording.cpp scores.cpp selection.cpp statistics.cpp suite.cpp survey.cpp tracker.cpp wording.cpp)
target_sources(tensordyno_results PRIVATE loss_curve.cpp sensor_summary.cpp verdict.cpp)
target_link_libraries(tensordyno_results PUBLIC fmt::fmt nlohmann_json::nlohmann_json)
set_source_files_properties(names.cpp PROPERTIES COMPILE_DEFINITIONS TENSORDYNO_VERSION="${PROJECT_VERSION}")

file(GLOB suites CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/resources/suites/*.json)
tensordyno_embed(tensordyno_results suiteFiles engine/results/suite.h ${suites})
