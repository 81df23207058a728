find_package(Threads REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(CLI11 2 REQUIRED)
find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)

# mmagen_llvm_support is LLVM's Support library; mmagen_llvm adds the IR and both back ends.
add_library(mmagen_llvm_support INTERFACE)
add_library(mmagen_llvm INTERFACE)
target_include_directories(mmagen_llvm_support SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(mmagen_llvm INTERFACE mmagen_llvm_support)
if(MMAGEN_STATIC_LLVM)
  target_link_libraries(mmagen_llvm_support INTERFACE LLVMSupport)
  target_link_libraries(mmagen_llvm INTERFACE
    LLVMBitReader LLVMBitWriter LLVMPasses LLVMNVPTXCodeGen LLVMAMDGPUCodeGen LLVMAMDGPUAsmParser)
else()
  target_link_libraries(mmagen_llvm_support INTERFACE LLVM)
endif()
