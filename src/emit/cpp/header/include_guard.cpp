#include "emit/cpp/header/include_guard.hpp"

#include "support/text.hpp"

namespace mmagen::cpp {

void print_guarded(Writer& out, const std::vector<SpecIdentity>& specs, std::string_view kind,
                   const std::function<void()>& body) {
  const auto macro_of = [&](const SpecIdentity& spec) {
    return formatted("MMAGEN_{}_{}", spec.name, kind);
  };
  const SpecIdentity& first = specs.front();
  for (const SpecIdentity& spec : specs) {
    out.verbatim(formatted("#if defined({0}) && {0} != 0x{1}", macro_of(spec), spec.fingerprint));
    out.verbatim(formatted(
        "#error \"name clash: two different specs are both named {}; rename one\"", spec.name));
    // The specs of a file share types, so none can be skipped alone.
    if (&spec != &first) {
      out.verbatim(formatted("#elif defined({}) != defined({})", macro_of(spec), macro_of(first)));
      out.verbatim(
          formatted("#error \"name clash: this file has {} and {}, and one of them is defined "
                    "already; keep each spec in one file\"",
                    first.name, spec.name));
    }
    out.verbatim("#endif");
  }
  out.verbatim("#ifndef " + macro_of(first));
  for (const SpecIdentity& spec : specs)
    out.verbatim(formatted("#define {} 0x{}", macro_of(spec), spec.fingerprint));
  out.blank();
  body();
  out.verbatim(formatted("#endif /* {} */", macro_of(first)));
}

std::string guarded(std::string_view macro, std::string_view text) {
  return formatted("#ifndef {0}\n#define {0}\n{1}{2}#endif", macro, text,
                   text.ends_with('\n') ? "" : "\n");
}

}  // namespace mmagen::cpp
