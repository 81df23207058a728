# The tarball and the .deb, for cpack. Other components, such as the wheel's, stay out of both.
set(CPACK_GENERATOR TGZ DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS
  ${PROJECT_BINARY_DIR} mmagen program /
  ${PROJECT_BINARY_DIR} mmagen manuals /)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME mmagen-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The mmagen authors <mmagen@localhost>" CACHE STRING "The .deb's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "generator of GPU matrix instructions and GEMMs")
set(CPACK_PACKAGE_DESCRIPTION
"mmagen turns a JSON spec into CUDA, HIP, LLVM IR or compiled code: one matrix
instruction, a tile header or a whole GEMM, for NVIDIA's and AMD's GPUs.")
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/package/finish.cmake)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "clang-${LLVM_VERSION_MAJOR}, cmake")
include(CPack)
