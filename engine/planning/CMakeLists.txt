add_library(tensordyno_planning STATIC
    checkup_plan.cpp cluster.cpp default_route.cpp identity.cpp lambda_batches.cpp language_selection.cpp recorded_curve.cpp rerun.cpp
    run_setup.cpp selection.cpp suite.cpp survey.cpp team_device.cpp team_plan.cpp test_list.cpp
    tracker.cpp)
target_link_libraries(tensordyno_planning PUBLIC tensordyno_core)

file(GLOB suites CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/resources/suites/*.json)
tensordyno_embed(tensordyno_planning suiteFiles engine/planning/suite.h ${suites})
