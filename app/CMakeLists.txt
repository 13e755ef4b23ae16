if(TENSORDYNO_ENGINE)
    add_subdirectory(runner)
endif()
