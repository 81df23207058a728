# cpack runs this on the installed files before it packs them.
set(prefix "${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}")

if(CPACK_GENERATOR STREQUAL "DEB")
  set(share "${prefix}/share")
  file(RENAME "${share}/zsh/site-functions" "${share}/zsh/vendor-completions")
  file(COPY_FILE "${share}/doc/mmagen/NOTICE" "${share}/doc/mmagen/copyright")
  file(APPEND "${share}/doc/mmagen/copyright"
    "\nDebian has the Apache License and the GPL in /usr/share/common-licenses/Apache-2.0 and\n"
    "/usr/share/common-licenses/GPL-3.\n")
  execute_process(COMMAND gzip -9n "${share}/man/man1/mmagen.1" COMMAND_ERROR_IS_FATAL ANY)
else()
  file(WRITE "${prefix}/CMakeLists.txt" [[
# Lets FetchContent take this archive in place of mmagen's source.
include("${CMAKE_CURRENT_LIST_DIR}/share/cmake/mmagen/mmagen-config.cmake")
set_property(TARGET mmagen::mmagen PROPERTY IMPORTED_GLOBAL ON)
]])
endif()
