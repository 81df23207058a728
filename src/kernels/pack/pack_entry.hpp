// `NAME_pack`, whatever it packs: its parameters, their checks and its launch.
#pragma once

#include "kernels/host/fields.hpp"

namespace mmagen::kernels {

/// Packing has a thread for each word.
ir::Value are_too_many_words(const ir::Value& words, const ir::Value& copies);

/// What a packing kernel takes beside its source. A thread makes one word.
struct PackArguments {
  ir::Value packed;
  ir::Value flag;    ///< Null, or where to say that the data could not be taken.
  ir::Value copies;  ///< The batches that differ.
  ir::Value words;   ///< In each of them.
  ir::Value first_section_words;

  /// Sets the flag if `condition` holds.
  void flag_if(ir::Builder& b, const ir::Value& condition) const;
};

class PackEntry : public ir::Builder {
 public:
  /// It starts by checking the sizes.
  PackEntry(const GemmFields& fields, std::string summary, std::string flag_name);

  void check_destination();
  /// Launches `kernel` with a thread for each of `words`, and adds it and both entry points.
  void add_to(ir::Module& module, const KernelContext& context, const ir::FunctionRef& kernel,
              const ir::Value& words, const ir::FunctionRef& packed_bytes);

  const ir::Value packed;
  const ir::Value flag;
  const ir::Value stream;
};

}  // namespace mmagen::kernels
