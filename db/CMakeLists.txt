find_package(Qt6 6.4 REQUIRED COMPONENTS Core Sql)

add_library(tensordyno_db STATIC exchange/csv.cpp exchange/document.cpp files.cpp history.cpp schema.cpp sqlite.cpp)
target_link_libraries(tensordyno_db PUBLIC tensordyno_results Qt6::Core PRIVATE Qt6::Sql)
