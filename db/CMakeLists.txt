find_package(Qt6 6.4 REQUIRED COMPONENTS Core Sql)

add_library(tensordyno_db STATIC
    exchange/ai_benchmark_log.cpp exchange/checkup_json.cpp exchange/consistency.cpp exchange/csv.cpp
    exchange/document.cpp exchange/document_reading.cpp exchange/import.cpp exchange/llama_bench.cpp
    exchange/llama_bench_rows.cpp exchange/published.cpp exchange/trace.cpp
    files.cpp history.cpp history_cards.cpp history_file.cpp history_reading.cpp library_folder.cpp
    run_summary.cpp schema.cpp sqlite.cpp test_lists.cpp)
target_link_libraries(tensordyno_db PUBLIC tensordyno_analysis Qt6::Core PRIVATE Qt6::Sql)
tensordyno_embed(tensordyno_db publishedFiles db/exchange/published.h
    ${PROJECT_SOURCE_DIR}/resources/published/models.json ${PROJECT_SOURCE_DIR}/resources/published/runs.json)
file(GLOB measured CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/resources/measured/*.json)
tensordyno_embed(tensordyno_db measuredFiles db/exchange/published.h ${measured})
