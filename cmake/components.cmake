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

# One static library for a folder of src/. tests/layering_test.cpp holds #include lines to USES.
function(mmagen_component folder)
  cmake_parse_arguments(arg "" "" "USES;PRIVATE" ${ARGN})
  string(REPLACE "/" "_" name mmagen_${folder})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${folder}/*.cpp)
  add_library(${name} STATIC ${sources})
  # The program and the shared library are linked from the same objects.
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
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
