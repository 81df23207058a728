#include "spec/read_request.hpp"

#include "catalog/names/mnemonic.hpp"
#include "spec/keys.hpp"
#include "spec/names/spellings.hpp"

namespace mmagen {
namespace {

void read_shape(const Node& node, Spec& spec) {
  const auto size = [&](const Node& each) -> std::optional<int> {
    if (!each.is_text() || each.word() != "dynamic")
      return each.integer(1, max_dimension, spec.op == Op::gemm ? R"("dynamic")" : "");
    if (spec.op != Op::gemm) refuse("bad_value", each.path(), "only a gemm has dynamic sizes");
    return std::nullopt;
  };
  std::array<std::optional<int>, 3> sizes;
  if (node.is_object()) {
    node.check_keys();
    sizes = {size(node.at("m")), size(node.at("n")), size(node.at("k"))};
  } else if (const std::vector<Node> items = node.items(); items.size() == 3) {
    std::ranges::transform(items, sizes.begin(), size);
  } else {
    std::ranges::copy(read_three_sizes(node, max_dimension), sizes.begin());
  }
  std::tie(spec.request.m, spec.request.n, spec.request.k) = std::tuple_cat(sizes);
}

void set_scale(std::optional<Scale>& scale, Request& request, Scale format, int block,
               const Node& node) {
  if (scale.value_or(format) != format || request.scale_block.value_or(block) != block) {
    refuse("conflict", node.path(),
           "disagrees with the scale's format or block elsewhere in the spec");
  }
  scale = format;
  request.scale_block = block;
}

void read_types(const Node& node, Spec& spec) {
  Request& request = spec.request;
  if (node.is_object() && node.find("bias"))
    refuse("unknown_key", "dtypes.bias", "unknown key; the bias has the type dtypes.c");
  node.check_keys();
  const auto input = [&](const Node& each, std::optional<Scale>& scale,
                         std::optional<Scaling>& in_gemm) {
    const NamedType named = read_type(each, spec.targets);
    if (named.scale == Scale::none) return named.type;
    if (spec.op == Op::gemm) {
      in_gemm = Scaling{.format = element_of(named.scale), .k = named.block};
    } else {
      set_scale(scale, request, named.scale, named.block, each);
    }
    return named.type;
  };
  request.a = input(node.at("a"), request.scale_a, spec.gemm.scale_a);
  request.b = input(node.find("b").value_or(node.at("a")), request.scale_b, spec.gemm.scale_b);
  const auto result = [&](std::string_view key) -> std::optional<Element> {
    const auto each = node.find(key);
    if (!each) return std::nullopt;
    const NamedType named = read_type(*each, spec.targets);
    if (named.scale == Scale::none) return named.type;
    if (spec.op != Op::gemm || key != "d") each->reject("a type without a scale");
    spec.gemm.scale_d = Scaling{.format = element_of(named.scale), .k = named.block};
    return named.type;
  };
  request.c = result("c");
  request.d = result("d");
  spec.accumulator = result("acc");
  if (spec.accumulator && spec.op != Op::gemm) {
    refuse("inapplicable_key", "dtypes.acc", "only a gemm has it; use c and d");
  }
}

void read_layout(const Node& node, Spec& spec) {
  node.check_keys();
  if (const auto a = node.find("a")) spec.request.layout_a = read_order(*a);
  if (const auto b = node.find("b")) spec.request.layout_b = read_order(*b);
  if (const auto d = node.find("d")) spec.layout_d = read_order(*d);
}

void read_sparsity(const Node& node, Spec& spec) {
  Request& request = spec.request;
  request.sparsity = (node.is_object() ? node.at("pattern") : node).choice<Sparsity>();
  if (!node.is_object()) return;
  node.check_keys();
  if (request.sparsity == Sparsity::dense && node.keys().size() > 1) {
    refuse("inapplicable_key", "sparsity", "a dense product has no metadata, selector or operand");
  }
  if (const auto metadata = node.find("metadata")) request.metadata = metadata->choice<Metadata>();
  if (const auto selector = node.find("selector")) request.selector = selector->integer();
  if (const auto operand = node.find("operand");
      operand && spec.op != Op::gemm && operand->word() != "a") {
    operand->reject("a, the only operand that an instruction takes sparse");
  }
}

void read_scale(const Node& node, Spec& spec) {
  const bool apart = node.is_object() && (node.find("a") || node.find("b"));
  if (apart) node.allow_keys({"a", "b"});
  const auto read = [&](std::string_view key, std::optional<Scale>& scale) {
    const Node each = apart ? node.at(key) : node;
    std::vector<Key> known = keys_under("scale.a");
    std::erase_if(known, [&](const Key& inner) { return !inner.applies_to(spec.op); });
    each.allow_keys(texts(known, &Key::name));
    // A type such as mxfp4 has given its format and block already.
    if (scale && !each.find("format") && !each.find("block")) return;
    set_scale(scale, spec.request, read_scale_format(each.at("format")),
              each.at("block").integer(1, largest_option), each);
  };
  read("a", spec.request.scale_a);
  read("b", spec.request.scale_b);
}

/// The keys that are one field each.
void read_options(const Node& node, Request& request) {
  for_each_field(
      [&]<class T>(Field field, std::optional<T>& value) {
        const auto given = field == Field::sparsity ? std::nullopt : node.find(name_of(field));
        if (!given) return;
        if constexpr (std::is_same_v<T, bool>) {
          value = given->boolean();
        } else if constexpr (std::is_same_v<T, int>) {
          value = given->integer(1, largest_option);  // The catalog words a better refusal.
        } else {
          value = given->choice<T>();
        }
      },
      request);
}

void add_what_the_mnemonic_says(const Node& node, Spec& spec) {
  spec.instruction = join(split(node.text(), " \t;"), " ");
  if (spec.instruction.starts_with("@llvm.")) spec.instruction.erase(0, 1);  // As a call has it.
  if (spec.instruction.size() > 150 ||
      !find_match(spec.instruction, "^(__)?[A-Za-z][A-Za-z0-9_.:]*$")) {
    node.reject("a mnemonic, a builtin or an intrinsic, without operands");
  }
  const Request spelled = request_spelled_by(spec.instruction);
  for_each_field(
      [](Field field, auto& value, const auto& said) {
        if (!said) return;
        if (value && value != said) {
          refuse("conflict", name_of(field), "is {}, but the instruction says {}", *value, *said);
        }
        value = said;
      },
      spec.request, spelled);
}

/// Fills in the fields that have a fixed default. The others stay open for the catalog to choose.
void add_defaults(Request& request) {
  const Element usual = usual_accumulator(present(request.a));
  request.d = request.d.value_or(request.c.value_or(usual));
  request.c = request.c.value_or(*request.d);
  for_each_field(
      [](Field field, auto& value, const auto& plain) {
        const bool stays_open = is_one_of(
            field, {Field::family, Field::m, Field::n, Field::k, Field::kind, Field::metadata,
                    Field::wave, Field::blocks, Field::a_from, Field::swizzle});
        if (!value && !stays_open) value = plain;
      },
      request, plain_form);
}

}  // namespace

void read_request(const Node& node, Spec& spec) {
  const auto instruction = node.find("instruction");
  if (!instruction || node.find("shape")) read_shape(node.at("shape"), spec);
  if (!instruction || node.find("dtypes")) read_types(node.at("dtypes"), spec);
  if (const auto layout = node.find("layout")) read_layout(*layout, spec);
  if (const auto sparsity = node.find("sparsity")) read_sparsity(*sparsity, spec);
  if (const auto scale = node.find("scale"); scale && spec.op != Op::gemm) read_scale(*scale, spec);
  read_options(node, spec.request);
  if (instruction) {
    add_what_the_mnemonic_says(*instruction, spec);
  } else {
    add_defaults(spec.request);
  }
}

}  // namespace mmagen
