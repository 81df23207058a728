# The wheel. The program and its CMake package go to the environment's own bin/ and share/, where
# shells and find_package look; the library goes into the Python package.
cmake_minimum_required(VERSION 3.22)
project(mmagen_wheel LANGUAGES NONE)

set(MMAGEN_BUILD_DIR "" CACHE PATH "A finished build of mmagen, to package in place of a new one")
if(NOT MMAGEN_BUILD_DIR)
  set(MMAGEN_BUILD_DIR ${PROJECT_BINARY_DIR}/mmagen)
  include(ExternalProject)
  ExternalProject_Add(mmagen SOURCE_DIR ${PROJECT_SOURCE_DIR}/.. BINARY_DIR ${MMAGEN_BUILD_DIR}
    CMAKE_ARGS -DMMAGEN_TESTS=OFF -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE=-O2
      -DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}
    USES_TERMINAL_BUILD ON INSTALL_COMMAND "")
endif()

function(install_component component prefix)
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND [[${CMAKE_COMMAND}]]
    --install [[${MMAGEN_BUILD_DIR}]] --strip --component ${component} --prefix [[${prefix}]])")
endfunction()
install_component(program "${SKBUILD_DATA_DIR}")
install_component(library "${SKBUILD_PLATLIB_DIR}/mmagen")
