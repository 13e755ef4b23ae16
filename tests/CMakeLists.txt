find_package(GTest REQUIRED)
include(GoogleTest)

add_subdirectory(packaging)

# The other tests rely on Linux.
if(WIN32)
    add_executable(tensordyno-operators engine/operator_check.cpp hardware/operators.cpp)
    target_link_libraries(tensordyno-operators PRIVATE tensordyno_measure GTest::gtest)
    tensordyno_loads_backends(tensordyno-operators)
    return()
endif()

# ./dev test installs the interpreter after CMake has run, so it is not searched for.
set(TENSORDYNO_PEERS_PYTHON ${PROJECT_SOURCE_DIR}/.deps/peers/bin/python
    CACHE FILEPATH "A Python with the packages of packaging/dependencies/*-peers.txt")

if(TENSORDYNO_ENGINE)
    add_subdirectory(stand_ins)
endif()
add_subdirectory(engine)
if(TENSORDYNO_FRONT_ENDS)
    find_package(Qt6 6.4 REQUIRED COMPONENTS Core PrintSupport Sql Test Widgets)
    add_subdirectory(db)
    add_subdirectory(app)
    add_subdirectory(ui)
    add_subdirectory(sanitizers)
endif()
if(TENSORDYNO_ENGINE AND TENSORDYNO_FRONT_ENDS)
    add_subdirectory(engine/team)
    add_subdirectory(peers)
    add_subdirectory(engine/formats)
    add_subdirectory(hardware)
    add_subdirectory(campaign)
endif()
