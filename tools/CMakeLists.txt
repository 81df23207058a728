# Programs for those who work on mmagen. None is installed.
function(mmagen_tool name)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE mmagen_harness)
  target_compile_options(${name} PRIVATE -O0)
endfunction()

mmagen_tool(fingerprints)
mmagen_tool(fit_card)
mmagen_tool(time_kernels)
