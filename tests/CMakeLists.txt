find_package(GTest REQUIRED)
include(GoogleTest)

if(TENSORDYNO_ENGINE)
    add_subdirectory(engine)
endif()
