find_package(Qt6 6.4 REQUIRED COMPONENTS Core Widgets PrintSupport Svg)
set(CMAKE_AUTOMOC ON)

# Apart from the rest, because the command line uses it and must link no display library.
add_library(tensordyno_service STATIC benchmark_service.h)
target_link_libraries(tensordyno_service PUBLIC tensordyno_analysis Qt6::Core)

if(VCPKG_TOOLCHAIN)
    find_package(unofficial-qcustomplot REQUIRED)
    add_library(QCustomPlotQt6::QCustomPlotQt6 ALIAS unofficial::qcustomplot::qcustomplot)
else()
    find_package(QCustomPlotQt6 REQUIRED)
endif()
add_library(tensordyno_ui STATIC
    charts/bar_chart.cpp charts/drawing.cpp charts/ladder_view.cpp charts/line_chart.cpp charts/live_chart.cpp
    charts/loss_chart.cpp charts/profile_chart.cpp charts/ranking_chart.cpp charts/table_drawing.cpp
    help.cpp main_window.cpp own_models.cpp
    models/cards_model.cpp models/history_model.cpp models/layers_model.cpp models/results_model.cpp
    pages/benchmark_page.cpp pages/checkup_panel.cpp pages/compare_bar.cpp pages/compare_page.cpp pages/device_picker.cpp
    pages/filter_bar.cpp pages/history_page.cpp pages/inputs_panel.cpp pages/list_panel.cpp pages/models_page.cpp pages/options_panel.cpp
    pages/profile_section.cpp pages/result_view.cpp pages/run_chooser.cpp pages/run_list.cpp pages/running_view.cpp
    pages/setup_view.cpp pages/suite_picker.cpp pages/system_page.cpp pages/test_picker.cpp pages/trend_view.cpp
    report/bar_charts.cpp report/charts.cpp report/checkup_picture.cpp report/detail_charts.cpp report/export_button.cpp
    report/html.cpp report/latency_charts.cpp report/line_charts.cpp report/picture.cpp report/picture_files.cpp report/poster.cpp
    report/preview.cpp report/report.cpp report/saving.cpp report/share_button.cpp
    theme.cpp
    widgets/dialogs.cpp widgets/glyphs.cpp widgets/parts.cpp)
target_link_libraries(tensordyno_ui
    PUBLIC tensordyno_db tensordyno_service Qt6::Widgets
    PRIVATE QCustomPlotQt6::QCustomPlotQt6 Qt6::Svg)

# Built in, so that reports can be drawn on a server that has no fonts.
find_file(TENSORDYNO_FALLBACK_FONT DejaVuSans.ttf PATHS /usr/share/fonts
    PATH_SUFFIXES truetype/dejavu dejavu-sans-fonts dejavu TTF REQUIRED NO_CMAKE_FIND_ROOT_PATH)
set_source_files_properties(${TENSORDYNO_FALLBACK_FONT} PROPERTIES QT_RESOURCE_ALIAS fallback.ttf)
qt_add_resources(tensordyno_ui font PREFIX / FILES ${TENSORDYNO_FALLBACK_FONT})

file(GLOB_RECURSE manual CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md ${PROJECT_SOURCE_DIR}/docs/*.png)
qt_add_resources(tensordyno_ui manual PREFIX / BASE ${PROJECT_SOURCE_DIR} FILES ${manual})
