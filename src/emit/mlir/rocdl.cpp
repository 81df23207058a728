// A ROCDL op is named after its intrinsic. MFMA's take the intrinsic's arguments as they are, and
// WMMA's take the constant ones as attributes.
#include "emit/mlir/fallback.hpp"
#include "emit/mlir/ops.hpp"
#include "support/text.hpp"

namespace mmagen::mlir {
namespace {

std::string op_name(const std::string& intrinsic) {
  std::string name = replace_all(intrinsic, "llvm.amdgcn.", "rocdl.");
  // RDNA3's tied forms have no op. They only add that D keeps the halves of C that are unused.
  name = replace_all(name, ".tied", "");
  // Only WMMA's ops join two 8-bit types with an underscore.
  if (name.starts_with("rocdl.wmma.") && find_match(name, R"([bf][pf]8\.[bf][pf]8$)"))
    name[name.rfind('.')] = '_';
  return name;
}

/// The classes of WMMA ops in ROCDLOps.td: their intrinsics' arguments, with `%` for an operand.
constexpr auto wmma_signatures =
    names("% % %", "% % % opsel", "signA % signB % % clamp", "signA % signB % modC % reuseA reuseB",
          "% % modC % reuseA reuseB", "signA % signB % % reuseA reuseB clamp",
          "fmtA % fmtB % modC % scaleAType fmtScaleA % scaleBType fmtScaleB % reuseA reuseB",
          "% % modC % scaleAType fmtScaleA % scaleBType fmtScaleB % reuseA reuseB");

/// A name for each of `arguments`; empty if no class has constants in their places.
std::vector<std::string> wmma_signature(const Values& arguments) {
  for (const std::string_view signature : wmma_signatures) {
    std::vector<std::string> words = split(signature, " ");
    const auto fits = [](const std::string& word, const Value& argument) {
      return (word != "%") == argument.constant.has_value();
    };
    if (std::ranges::equal(words, arguments, fits)) return words;
  }
  return {};
}

}  // namespace

Value add_rocdl(const Product& product, Body& body) {
  const Instruction& instruction = product.instruction();
  const std::string name = op_name(instruction.intrinsic);
  Values operands = product.intrinsic_arguments();
  std::vector<std::string> attributes;
  if (instruction.form.family == Family::wmma) {
    const std::vector<std::string> signature = wmma_signature(operands);
    if (signature.empty() || is_sparse(instruction.form))
      return without_an_op(product, "MLIR 22 has no " + name, "d", body);
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (operands[i].constant.value_or(0) != 0)  // Every attribute defaults to 0.
        attributes.push_back(formatted("{} = {}", signature[i], attribute_of(operands[i])));
    }
    std::erase_if(operands, [](const Value& each) { return each.constant.has_value(); });
  }
  const std::string type = product.result_type(body);
  return body.define("d", type,
                     formatted("{} {}{}\n: ({}) -> {}", name, body.use(operands),
                               dictionary(attributes), types_of(operands), type));
}

}  // namespace mmagen::mlir
