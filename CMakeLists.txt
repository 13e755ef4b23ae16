cmake_minimum_required(VERSION 3.25)
project(Tensordyno VERSION 0.2.0 LANGUAGES C CXX)

option(TENSORDYNO_ENGINE "Build the engine, its backends and the runner" ON)
option(TENSORDYNO_FRONT_ENDS "Build the window and the command line, which need Qt" ON)

include(packaging/cmake/Targets.cmake)
include(packaging/cmake/Install.cmake)
include(CTest)

find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(Threads REQUIRED)

add_subdirectory(engine)
if(TENSORDYNO_FRONT_ENDS)
    add_subdirectory(db)
    add_subdirectory(ui)
endif()
add_subdirectory(app)
tensordyno_install_surroundings()
if(BUILD_TESTING)
    add_subdirectory(tests)
endif()
