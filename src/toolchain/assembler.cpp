#include "toolchain/assembler.hpp"

#include <llvm/MC/MCAsmBackend.h>
#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCCodeEmitter.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCObjectFileInfo.h>
#include <llvm/MC/MCObjectWriter.h>
#include <llvm/MC/MCParser/MCTargetAsmParser.h>
#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/MCStreamer.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/SourceMgr.h>

#include "support/error.hpp"
#include "toolchain/backend.hpp"

namespace mmagen {
namespace {

template <class T>
std::unique_ptr<T> owned(T* made) {
  return std::unique_ptr<T>(made);
}

}  // namespace

std::string assemble_with_llvm(const std::string& assembly, const Target& target) {
  start_llvm();
  const llvm::Triple triple("amdgcn-amd-amdhsa");
  std::string error;
  const llvm::Target* back_end = llvm::TargetRegistry::lookupTarget(triple, error);
  ensure(back_end != nullptr, "LLVM has no assembler: {}", error);

  const llvm::MCTargetOptions options;
  const auto registers = owned(back_end->createMCRegInfo(triple));
  const auto syntax = owned(back_end->createMCAsmInfo(*registers, triple, options));
  const auto instructions = owned(back_end->createMCInstrInfo());
  const auto gpu = owned(back_end->createMCSubtargetInfo(triple, target.name, ""));
  llvm::SourceMgr source;
  source.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(assembly, "kernels.s"), {});
  llvm::MCContext context(triple, syntax.get(), registers.get(), gpu.get(), &source, &options);
  const auto sections = owned(back_end->createMCObjectFileInfo(context, /*PIC=*/true));
  context.setObjectFileInfo(sections.get());

  llvm::SmallString<0> object;
  llvm::raw_svector_ostream stream(object);
  auto encoder = owned(back_end->createMCAsmBackend(*gpu, *registers, options));
  auto writer = encoder->createObjectWriter(stream);
  const auto streamer = owned(back_end->createMCObjectStreamer(
      triple, context, std::move(encoder), std::move(writer),
      owned(back_end->createMCCodeEmitter(*instructions, context)), *gpu));
  const auto parser = owned(llvm::createMCAsmParser(source, context, *streamer, *syntax));
  const auto operands = owned(back_end->createMCAsmParser(*gpu, *parser, *instructions, options));
  parser->setTargetParser(*operands);
  ensure(!parser->Run(/*NoInitialTextSection=*/false), "LLVM cannot assemble its own code for {}",
         target);
  return std::string(object);
}

}  // namespace mmagen
