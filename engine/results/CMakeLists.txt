add_library(tensordyno_results STATIC
    acceptance.cpp burn_in.cpp cluster.cpp comparison.cpp comparison_caveats.cpp default_route.cpp exercise.cpp gate.cpp
    identity.cpp json.cpp judgement.cpp lambda_batches.cpp loss_curve.cpp methods.cpp names.cpp profile.cpp
    qualifiers.cpp quantities.cpp rerun.cpp run.cpp score_wording.cpp scores.cpp selection.cpp self_test_report.cpp
    sensor_summary.cpp sharing.cpp spelling.cpp statistics.cpp suite.cpp survey.cpp system_report.cpp team.cpp
    team_plan.cpp team_tables.cpp tracker.cpp verdict.cpp wording.cpp)
target_link_libraries(tensordyno_results PUBLIC fmt::fmt nlohmann_json::nlohmann_json)
set_source_files_properties(names.cpp PROPERTIES COMPILE_DEFINITIONS TENSORDYNO_VERSION="${PROJECT_VERSION}")

file(GLOB suites CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/resources/suites/*.json)
tensordyno_embed(tensordyno_results suiteFiles engine/results/suite.h ${suites})
tensordyno_hash_engine(tensordyno_results)
