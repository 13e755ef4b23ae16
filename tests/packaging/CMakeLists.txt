add_library(listing_driver MODULE listing_driver.cpp)
target_include_directories(listing_driver PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(listing_driver PROPERTIES
    PREFIX "" SUFFIX "" OUTPUT_NAME $<IF:$<BOOL:${WIN32}>,nvcuda.dll,libcuda.so.1> CXX_VISIBILITY_PRESET default
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-ins/listing-driver)
