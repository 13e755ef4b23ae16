# Settings and helpers that every target shares.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON) # the static libraries also go into backend modules
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

option(TENSORDYNO_WERROR "Treat warnings as errors" ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${TENSORDYNO_WERROR})
if(MSVC)
    add_compile_options(/W4 /utf-8)
else()
    # Designated initialisers leave fields at their defaults on purpose.
    add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    add_compile_options(-Wno-restrict) # GCC 12 raises it falsely inside std::string
endif()

if(WIN32)
    add_compile_definitions(NOMINMAX WIN32_LEAN_AND_MEAN _WIN32_WINNT=0x0A00)
    # Every thread gets as much stack as on Linux, where the default is 1 or 2 MiB.
    add_link_options($<IF:$<BOOL:${MSVC}>,/STACK:8388608,-Wl$<COMMA>--stack=8388608>)
endif()

# Includes are written from the project's root: "engine/graph/graph.h".
include_directories(${PROJECT_SOURCE_DIR})

# Compiles text files into TARGET, and defines there
#     const std::map<std::string_view, std::string_view>& tensordyno::FUNCTION();
# which maps each file's name to its text. HEADER must declare that function.
function(tensordyno_embed target function header)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
    set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/Embed.cmake)
    list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ REGEX "^[^/][^:]")
    add_custom_command(
        OUTPUT ${output}
        COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} -DFUNCTION=${function} -DHEADER=${header} "-DFILES=${ARGN}"
                -P ${script}
        DEPENDS ${ARGN} ${script}
        VERBATIM)
    target_sources(${target} PRIVATE ${output})
endfunction()

# Defines tensordyno::engineBuild() in TARGET, anew whenever a source of the engine or the runner changes.
function(tensordyno_hash_engine target)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/engineBuild.cpp)
    set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/EngineBuild.cmake)
    set(patterns app/runner/*.cpp app/runner/*.h engine/*.cpp engine/*.h engine/*CMakeLists.txt engine/kernels/source/*)
    list(TRANSFORM patterns PREPEND ${PROJECT_SOURCE_DIR}/)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${patterns})
    list(JOIN sources "\n" lines)
    file(CONFIGURE OUTPUT ${output}.txt CONTENT "${lines}\n")
    list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/)
    add_custom_command(
        OUTPUT ${output}
        COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} -DROOT=${PROJECT_SOURCE_DIR} -DFILES=${output}.txt -P ${script}
        DEPENDS ${sources} ${output}.txt ${script}
        VERBATIM)
    target_sources(${target} PRIVATE ${output})
endfunction()

# For source files whose plain loops are hot: at -O2, GCC leaves most loops scalar.
function(tensordyno_vectorise)
    if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
        set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O3>)
    endif()
endfunction()
