# Programs for those who work on mmagen. None is installed.
function(mmagen_tool name)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE mmagen_harness)
  target_compile_options(${name} PRIVATE -O0)
endfunction()

mmagen_tool(fingerprints)
mmagen_tool(fit_card)
mmagen_tool(time_kernels)

# Nothing else would notice a mistyped constant that halves a kernel's speed.
set(pinned ${PROJECT_SOURCE_DIR}/tests/pinned)
add_test(NAME "plans and sources are as pinned; if a change is meant, build renew_pins"
  COMMAND sh -c "\"$0\" plans specs.jsonl | diff -u plans.txt -" $<TARGET_FILE:fingerprints>
  WORKING_DIRECTORY ${pinned})
add_custom_target(renew_pins COMMAND fingerprints plans specs.jsonl > plans.txt WORKING_DIRECTORY ${pinned})
