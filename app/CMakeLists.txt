add_library(tensordyno_exits STATIC exits.cpp)
add_library(tensordyno_affinity STATIC affinity.cpp)
target_link_libraries(tensordyno_affinity PRIVATE ${CMAKE_DL_LIBS})

if(TENSORDYNO_ENGINE)
    add_subdirectory(runner)
endif()
if(NOT TENSORDYNO_FRONT_ENDS)
    return()
endif()

find_package(Qt6 6.4 REQUIRED COMPONENTS Core Widgets)
find_package(CLI11 REQUIRED)

add_library(tensordyno_worker STATIC
    worker/child_process.cpp worker/device_claims.cpp worker/discovery.cpp worker/intake.cpp worker/mpi_launch.cpp
    worker/ranks.cpp worker/run_keeper.cpp worker/runner_process.cpp worker/self_test.cpp worker/supervisor.cpp
    worker/team_supervisor.cpp worker/vital_signs.cpp worker/wakefulness.cpp worker/worker.cpp)
target_link_libraries(tensordyno_worker PUBLIC tensordyno_db tensordyno_service)

add_executable(tensordyno-cli
    cli/arguments.cpp cli/cluster_run.cpp cli/compare_command.cpp cli/comparison_options.cpp
    cli/device_choice.cpp cli/device_commands.cpp
    cli/exchange_commands.cpp cli/history_commands.cpp cli/listing_commands.cpp cli/main.cpp cli/output.cpp
    cli/interrupt.cpp cli/result_lines.cpp cli/run_display.cpp cli/run_report.cpp cli/terminal.cpp
    cli/workload_commands.cpp)
target_link_libraries(tensordyno-cli PRIVATE tensordyno_affinity tensordyno_exits tensordyno_worker CLI11::CLI11)
tensordyno_program(tensordyno-cli "Tensordyno's command line")

add_executable(tensordyno WIN32 window/main.cpp window/terminal_export.cpp)
target_link_libraries(tensordyno PRIVATE tensordyno_affinity tensordyno_exits tensordyno_worker tensordyno_ui)
tensordyno_program(tensordyno Tensordyno)
