add_subdirectory(results)
if(NOT TENSORDYNO_ENGINE)
    return()
endif()
