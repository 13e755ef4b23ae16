find_package(Qt6 6.4 REQUIRED COMPONENTS Core Widgets PrintSupport)
set(CMAKE_AUTOMOC ON)

# Apart from the rest, because the command line uses it and must link no display library.
add_library(tensordyno_service STATIC benchmark_service.h)
target_link_libraries(tensordyno_service PUBLIC tensordyno_results Qt6::Core)

find_package(QCustomPlotQt6 REQUIRED)
add_library(tensordyno_ui STATIC
    charts/bar_chart.cpp charts/live_chart.cpp charts/loss_chart.cpp
    main_window.cpp
    models/history_model.cpp models/results_model.cpp
    pages/benchmark_page.cpp pages/compare_page.cpp pages/device_picker.cpp pages/history_page.cpp
    pages/options_panel.cpp pages/result_view.cpp pages/running_view.cpp pages/setup_view.cpp pages/test_picker.cpp
    report/export_button.cpp report/picture.cpp
    theme.cpp
    widgets/glyphs.cpp widgets/parts.cpp)
target_link_libraries(tensordyno_ui
    PUBLIC tensordyno_db tensordyno_service Qt6::Widgets
    PRIVATE QCustomPlotQt6::QCustomPlotQt6)
