#include "emit/cpp/header/wave_check.hpp"

#include "support/text.hpp"

namespace mmagen::cpp {
namespace {

void print_under(Writer& out, const std::vector<std::string>& guards, std::string_view text) {
  if (!guards.empty()) out.verbatim(formatted("#if {}\n{}\n#endif", join(guards, " || "), text));
}

}  // namespace

WaveCheck::WaveCheck(const SpecModules& spec, const std::vector<Pass>& passes) {
  for (const ir::Module& module : spec.modules) {
    if (!spec.supported || module.target->waves.size() == 1) continue;
    gpus_.push_back(guard_for_gpu(*module.target));
    if (std::ranges::count(passes, module.target, &Pass::target) == 1)
      gpus_without_choice_.push_back(gpus_.back());
    message_ = wrong_wave_message(module.name, module.wave);
  }
}

void WaveCheck::forbid_next(Writer& out) const {
  print_under(out, gpus_without_choice_,
              formatted("__attribute__((unavailable(\"{}\")))", message_));
}

void WaveCheck::forbid_reaching(Writer& out) const {
  print_under(out, gpus_,
              formatted("  __attribute__((device, error(\"{}\")))\n"
                        "  void wrong_wave_size();\n"
                        "  wrong_wave_size();",
                        message_));
}

}  // namespace mmagen::cpp
