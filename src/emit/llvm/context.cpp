#include "emit/llvm/context.hpp"

namespace mmagen::lowering {

Context::Context(const Target& gpu)
    : target(gpu),
      llvm(LLVMContextCreate()),
      module(LLVMModuleCreateWithNameInContext("mmagen", llvm)),
      builder(LLVMCreateBuilderInContext(llvm)) {
  const bool amd = target.vendor() == Vendor::amd;
  LLVMSetTarget(module, amd ? "amdgcn-amd-amdhsa" : "nvptx64-nvidia-cuda");
  // Only where the stack lives; the back end supplies the whole layout.
  if (amd) LLVMSetDataLayout(module, "p5:32:32-A5");
}

Context::~Context() {
  LLVMDisposeBuilder(builder);
  LLVMContextDispose(llvm);  // And the module with it.
}

LLVMTypeRef Context::integer(int bits) const {
  return LLVMIntTypeInContext(llvm, static_cast<unsigned>(bits));
}

LLVMTypeRef Context::type_of(ir::Type type) const {
  // NVIDIA's inline asm takes generic addresses.
  if (type.is_pointer())
    return LLVMPointerTypeInContext(llvm, target.vendor() == Vendor::amd ? global_space : 0);
  switch (type.scalar) {
    case ir::Scalar::none: return LLVMVoidTypeInContext(llvm);
    case ir::Scalar::f32: return LLVMFloatTypeInContext(llvm);
    case ir::Scalar::f64: return LLVMDoubleTypeInContext(llvm);
    case ir::Scalar::tensor_map: return LLVMPointerTypeInContext(llvm, 0);
    default: return integer(bits_of(type.scalar));
  }
}

LLVMTypeRef Context::type_of(const ir::Vector& vector) const {
  using Lane = ir::Vector::Lane;
  LLVMTypeRef lane = integer(vector.bits() / vector.count);
  if (vector.lane == Lane::f16) lane = LLVMHalfTypeInContext(llvm);
  if (vector.lane == Lane::bf16) lane = LLVMBFloatTypeInContext(llvm);
  if (vector.lane == Lane::f32) lane = LLVMFloatTypeInContext(llvm);
  if (vector.lane == Lane::f64) lane = LLVMDoubleTypeInContext(llvm);
  return vector.count == 1 ? lane : LLVMVectorType(lane, static_cast<unsigned>(vector.count));
}

LLVMTypeRef Context::storage_of(const ir::Variable& variable) const {
  LLVMTypeRef element = type_of(variable.type);
  return variable.count == 0 ? element
                             : LLVMArrayType2(element, static_cast<std::uint64_t>(variable.count));
}

LLVMValueRef Context::number(LLVMTypeRef type, std::int64_t value) const {
  if (value == 0) return LLVMConstNull(type);
  LLVMValueRef bits = LLVMConstInt(integer(64), static_cast<std::uint64_t>(value), 0);
  if (LLVMGetTypeKind(type) == LLVMFloatTypeKind) bits = LLVMConstTrunc(bits, integer(32));
  return LLVMConstTruncOrBitCast(bits, type);
}

LLVMBasicBlockRef Context::new_block(const std::string& name) const {
  return LLVMAppendBasicBlockInContext(llvm, LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder)),
                                       name.c_str());
}

LLVMValueRef Context::new_local(LLVMTypeRef type, const std::string& name) const {
  LLVMBasicBlockRef here = LLVMGetInsertBlock(builder);
  LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(LLVMGetBasicBlockParent(here));
  LLVMPositionBuilder(builder, entry, LLVMGetFirstInstruction(entry));
  LLVMValueRef local = LLVMBuildAlloca(builder, type, name.c_str());
  LLVMPositionBuilderAtEnd(builder, here);
  return local;
}

LLVMValueRef Context::new_shared(LLVMTypeRef type, const std::string& name) const {
  LLVMValueRef global = LLVMAddGlobalInAddressSpace(module, type, name.c_str(), shared_space);
  LLVMSetAlignment(global, SharedTile::alignment);
  if (LLVMGetTypeKind(type) != LLVMArrayTypeKind ||
      LLVMGetArrayLength2(type) != 0) {  // Else dynamic.
    LLVMSetLinkage(global, LLVMInternalLinkage);
    LLVMSetInitializer(global, LLVMGetUndef(type));
  }
  return global;
}

LLVMValueRef Context::element_address(LLVMTypeRef element, LLVMValueRef base,
                                      LLVMValueRef index) const {
  return LLVMBuildInBoundsGEP2(builder, element, base, &index, 1, "");
}

LLVMAttributeRef Context::attribute(std::string_view name, std::uint64_t value) const {
  return LLVMCreateEnumAttribute(llvm, LLVMGetEnumAttributeKindForName(name.data(), name.size()),
                                 value);
}

LLVMAttributeRef Context::attribute(std::string_view name, std::string_view value) const {
  return LLVMCreateStringAttribute(llvm, name.data(), static_cast<unsigned>(name.size()),
                                   value.data(), static_cast<unsigned>(value.size()));
}

}  // namespace mmagen::lowering
