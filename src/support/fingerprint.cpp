#include "support/fingerprint.hpp"

#include <llvm/ADT/StringRef.h>
#include <llvm/Support/xxhash.h>

#include "support/text.hpp"

namespace mmagen {

std::string fingerprint_of(std::string_view text) {
  return formatted("{:08x}", llvm::xxh3_64bits(llvm::StringRef(text)) >> 32);
}

}  // namespace mmagen
