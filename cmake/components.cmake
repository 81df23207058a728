add_library(mmagen_options INTERFACE)
target_include_directories(mmagen_options INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(mmagen_options SYSTEM INTERFACE
  $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)
# Designated initialisers leave out the fields that keep their defaults.
target_compile_options(mmagen_options INTERFACE
  -Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -Wno-missing-field-initializers
  $<$<BOOL:${MMAGEN_WERROR}>:-Werror>)
# clang warns about libstdc++ 12's own stable_sort.
target_compile_options(mmagen_options INTERFACE $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
# Section GC drops most of LLVM, and with it the need for z3 and libxml2.
target_link_options(mmagen_options INTERFACE LINKER:--gc-sections LINKER:--as-needed
  $<$<BOOL:${MMAGEN_STATIC_LLVM}>:-static-libstdc++ -static-libgcc>)

if(MMAGEN_SANITIZE)
  target_compile_definitions(mmagen_options INTERFACE MMAGEN_SANITIZE _GLIBCXX_ASSERTIONS)
  target_compile_options(mmagen_options INTERFACE
    -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_link_options(mmagen_options INTERFACE -fsanitize=address,undefined)
endif()

# Parsing these takes most of the time of a typical file.
set(mmagen_common_headers <algorithm> <array> <bit> <cmath> <filesystem> <functional> <map> <memory>
  <numeric> <optional> <set> <span> <string> <variant> <vector> <fmt/core.h> <nlohmann/json.hpp>)
# clang is for the sanitized build, whose folders differ in flags that a precompiled header holds.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
endif()

# Each file would instantiate the same templates again, so those of one folder compile as one. The
# names that they keep to themselves must therefore differ within a folder.
function(mmagen_unite target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${MMAGEN_UNITY} UNITY_BUILD_MODE GROUP)
  foreach(path IN LISTS ARGN)
    cmake_path(RELATIVE_PATH path BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE relative)
    cmake_path(GET relative PARENT_PATH folder)
    string(REPLACE "/" "_" group ${folder})
    set_source_files_properties(${path} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# One static library for a folder of src/. tests/layering_test.cpp holds #include lines to USES.
# A folder that is not HOT runs for milliseconds, and is built with -O1, which takes a third less time.
function(mmagen_component folder)
  cmake_parse_arguments(arg "HOT" "" "USES;PRIVATE" ${ARGN})
  string(REPLACE "/" "_" name mmagen_${folder})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${folder}/*.cpp)
  add_library(${name} STATIC ${sources})
  mmagen_unite(${name} ${sources})
  # The program and the shared library are linked from the same objects.
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
  # One precompiled header for each level: g++ 12 crashes on one that was made at another.
  if(arg_HOT)
    set(header_owner mmagen_numeric)
  else()
    set(header_owner mmagen_support)
    target_compile_options(${name} PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
  endif()
  if(name STREQUAL header_owner)
    target_precompile_headers(${name} PRIVATE ${mmagen_common_headers})
    target_link_libraries(${name} PRIVATE nlohmann_json::nlohmann_json)
  else()
    target_precompile_headers(${name} REUSE_FROM ${header_owner})
  endif()
  list(TRANSFORM arg_USES REPLACE "/" "_")
  list(TRANSFORM arg_USES PREPEND mmagen_)
  target_link_libraries(${name} PUBLIC mmagen_options ${arg_USES} PRIVATE ${arg_PRIVATE})
endfunction()

# Defines mmagen::cpp::templates::NAME for each templates/NAME.inc.
function(mmagen_embed_templates target)
  file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/templates/*.inc)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(code "#include \"emit/cpp/templates.hpp\"\n")
  foreach(path IN LISTS files)
    cmake_path(GET path STEM name)
    file(READ ${path} text)
    string(APPEND code "const std::string_view mmagen::cpp::templates::${name} = R\"inc(${text})inc\";\n")
  endforeach()
  file(CONFIGURE OUTPUT templates.cpp CONTENT "@code@" @ONLY)
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/templates.cpp)
endfunction()

# Defines mmagen::card_files() from data/cards/*.json.
function(mmagen_embed_cards target)
  file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/data/cards/*.json)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  foreach(path IN LISTS files)
    file(READ ${path} text)
    string(APPEND texts "R\"json(${text})json\",\n")
  endforeach()
  file(CONFIGURE OUTPUT cards.cpp @ONLY CONTENT [[
#include "plan/machine/card.hpp"
const std::vector<std::string_view>& mmagen::card_files() {
  static const std::vector<std::string_view> texts{@texts@};
  return texts;
}
]])
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/cards.cpp)
endfunction()
