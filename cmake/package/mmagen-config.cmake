include("${CMAKE_CURRENT_LIST_DIR}/mmagen-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/mmagen-functions.cmake")
