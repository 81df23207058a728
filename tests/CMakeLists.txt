find_package(Catch2 REQUIRED)
include(Catch)

add_library(mmagen_properties STATIC fuzz/properties.cpp)
target_include_directories(mmagen_properties PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(mmagen_properties PUBLIC mmagen_harness)
target_compile_options(mmagen_properties PRIVATE -O0)

# Only the sanitized build links the fuzzers; any other still has their flags, for the linter.
foreach(name spec formula mnemonic npy)
  add_executable(${name}_fuzzer EXCLUDE_FROM_ALL fuzz/${name}_fuzzer.cpp)
  target_link_libraries(${name}_fuzzer PRIVATE mmagen_properties)
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
endforeach()

# A mock of ROCm, which the Python package's tests load too.
file(GLOB mock_sources CONFIGURE_DEPENDS gpu/rocm/*.cpp)
add_library(mock_rocm SHARED ${mock_sources})
mmagen_unite(mock_rocm ${mock_sources})
target_include_directories(mock_rocm PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(mock_rocm PRIVATE mmagen_kernels mmagen_sim)
target_compile_options(mock_rocm PRIVATE -O0)
target_link_options(mock_rocm PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/gpu/rocm/exports.map)
set_target_properties(mock_rocm PROPERTIES OUTPUT_NAME amdhip64 SOVERSION 7 LIBRARY_OUTPUT_DIRECTORY rocm)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(mmagen_tests ${sources} testing.cpp)
mmagen_unite(mmagen_tests ${sources})
target_link_libraries(mmagen_tests PRIVATE mmagen_properties)
if(Catch2_VERSION_MAJOR LESS 3)
  target_sources(mmagen_tests PRIVATE main.cpp)
  target_link_libraries(mmagen_tests PRIVATE Catch2::Catch2)
else()
  target_link_libraries(mmagen_tests PRIVATE Catch2::Catch2WithMain)
endif()
target_link_libraries(mmagen_tests PRIVATE mmagen_api mmagen_cli)
# Optimising Catch2's macros would take longer than the tests run.
target_compile_options(mmagen_tests PRIVATE -O0)
target_precompile_headers(mmagen_tests PRIVATE ${mmagen_common_headers} catch.hpp)
# These two configure Catch2 before they include it.
set_source_files_properties(main.cpp testing.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
# Catch2 numbers its tests with __COUNTER__, which is not standard C++.
target_compile_options(mmagen_tests PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-c2y-extensions>)
set_property(SOURCE testing.cpp PROPERTY COMPILE_DEFINITIONS
  MMAGEN_PROGRAM="$<TARGET_FILE:mmagen>"
  MMAGEN_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  MMAGEN_HOST_COMPILER="${CMAKE_CXX_COMPILER}")
add_dependencies(mmagen_tests mmagen mock_rocm)
catch_discover_tests(mmagen_tests PROPERTIES SKIP_REGULAR_EXPRESSION "skipped for want of" TIMEOUT 900)
