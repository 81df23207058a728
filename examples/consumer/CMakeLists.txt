# A project that uses mmagen. Copy this folder anywhere, then:
#
#   cmake -S . -B build                            # with mmagen on PATH or CMAKE_PREFIX_PATH
#   cmake -S . -B build -DMMAGEN_ARCHIVE=URL       # or to fetch its tarball
#   cmake -S . -B build -DMMAGEN_REPOSITORY=URL    # or to fetch its source and build it
#   cmake --build build && build/consumer
cmake_minimum_required(VERSION 3.22...3.25)
set(CMAKE_CUDA_ARCHITECTURES 80 90a CACHE STRING "The GPUs to build for")
project(consumer LANGUAGES C CUDA)

include(FetchContent)
if(MMAGEN_ARCHIVE)
  FetchContent_Declare(mmagen URL ${MMAGEN_ARCHIVE})
  FetchContent_MakeAvailable(mmagen)
elseif(MMAGEN_REPOSITORY)
  set(MMAGEN_TAG main CACHE STRING "The commit of mmagen to build")
  FetchContent_Declare(mmagen GIT_REPOSITORY ${MMAGEN_REPOSITORY} GIT_TAG ${MMAGEN_TAG})
  FetchContent_MakeAvailable(mmagen)
else()
  find_package(mmagen 0.2 REQUIRED)
endif()

mmagen_add_library(kernels SPECS linear.json) # Gives linear.h.
mmagen_add_headers(tiles SPECS tile.json)     # Gives tile.hpp.

add_executable(consumer main.cu)
target_link_libraries(consumer PRIVATE kernels tiles)
