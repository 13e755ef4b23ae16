add_library(tensordyno_analysis STATIC
    acceptance.cpp burn_in.cpp comparison.cpp comparison_caveats.cpp gate.cpp judgement.cpp loss_curve.cpp methods.cpp
    metrics.cpp profile.cpp qualifiers.cpp scores.cpp sharing.cpp statistics.cpp team_result.cpp verdict.cpp
    chosen_comparison.cpp contender_names.cpp ranking.cpp sized_work.cpp text/review_tables.cpp
    checkup/checkup.cpp checkup/evidence.cpp checkup/findings.cpp checkup/ladder.cpp checkup/outlook.cpp
    checkup/ratings.cpp
    text/checkup_text.cpp text/score_wording.cpp text/self_test_report.cpp text/system_report.cpp
    text/team_tables.cpp text/wording.cpp)
target_link_libraries(tensordyno_analysis PUBLIC tensordyno_planning)
tensordyno_embed(tensordyno_analysis cardFiles engine/analysis/checkup/ratings.h
    ${PROJECT_SOURCE_DIR}/resources/published/cards.json ${PROJECT_SOURCE_DIR}/resources/published/ladders.json)
