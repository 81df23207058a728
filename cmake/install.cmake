# What an installation holds. Its parts find each other by relative paths, so it can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_DATADIR}/cmake/mmagen)
write_basic_package_version_file(mmagen-config-version.cmake
  COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)

install(TARGETS mmagen EXPORT mmagen COMPONENT program)
install(EXPORT mmagen NAMESPACE mmagen:: FILE mmagen-targets.cmake
  DESTINATION ${package_folder} COMPONENT program)
install(FILES cmake/package/mmagen-config.cmake cmake/package/mmagen-functions.cmake
  ${PROJECT_BINARY_DIR}/mmagen-config-version.cmake
  DESTINATION ${package_folder} COMPONENT program)
install(FILES LICENSE NOTICE DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT program)
