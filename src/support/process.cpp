#include "support/process.hpp"

#include <llvm/Support/Process.h>
#include <llvm/Support/Program.h>

#include "support/files.hpp"

namespace mmagen {

Finished run_program(const std::vector<std::string>& command, const std::string& input) {
  constexpr unsigned timeout_seconds = 600;
  const ScratchFolder folder;
  const std::string in = folder.write("in", input);
  const std::string out = folder.write("out", "");
  const std::string err = folder.write("err", "");
  std::string problem;
  const int status = llvm::sys::ExecuteAndWait(
      command.front(), std::vector<llvm::StringRef>(command.begin(), command.end()), std::nullopt,
      {in, out, err}, timeout_seconds, /*MemoryLimit=*/0, &problem);
  return {status, folder.read("out"), folder.read("err") + problem};
}

std::optional<std::string> program_in(const std::string& folder, const std::string& name) {
  const auto path = llvm::sys::findProgramByName(name, {folder});
  return path ? std::optional(*path) : std::nullopt;
}

std::string environment_variable(const std::string& name) {
  return llvm::sys::Process::GetEnv(name).value_or("");
}

}  // namespace mmagen
