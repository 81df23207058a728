#include "catalog/names/dotted.hpp"
#include "emit/mlir/convergence.hpp"
#include "emit/mlir/fallback.hpp"
#include "emit/mlir/ops.hpp"

namespace mmagen::mlir {
namespace {

using enum Element;
using Attributes = std::vector<std::string>;

template <class Case>
std::string attribute(std::string_view name, std::string_view mnemonic, const Case& value) {
  return formatted("{} = #nvvm.{}<{}>", name, mnemonic, value);
}

std::string shape_of(const Form& f) {
  return formatted("#nvvm.shape<m = {}, n = {}, k = {}>", f.m, f.n, f.k);
}

Attributes layouts_of(const Form& f) {
  return {attribute("layoutA", "mma_layout", f.layout_a),
          attribute("layoutB", "mma_layout", f.layout_b)};
}

/// One attribute to a line.
std::string long_dictionary(const Attributes& attributes) {
  return formatted("{{{}}}", join(attributes, ",\n "));
}

// Each of these is empty if the op works.

std::string why_no_mma_op(const Instruction& instruction) {
  const Form& f = instruction.form;
  if (instruction.intrinsic.empty())
    return "NVVM's ops need an intrinsic, and LLVM 22 can select none for this instruction";
  if (is_scaled(f)) return "";
  if (!is_integer(f.a) && bits_of(f.a) <= 8) {
    return is_sparse(f)
               ? "MLIR 22's nvvm.mma.sp.sync expects too few registers of floats this narrow"
               : "MLIR 22's nvvm.mma.sync takes no floats of 8 bits or fewer";
  }
  return f.a == f64 && f.m == 16 ? "MLIR 22's nvvm.mma.sync takes f64 only as m8n8k4" : "";
}

std::string why_no_wmma_op(const Form& f) {
  if (f.a == bf16 || bits_of(f.a) < 8) return formatted("MLIR 22's nvvm.wmma.mma takes no {}", f.a);
  if (f.c != f.d) return "MLIR 22's nvvm.wmma.mma has one type for C and D";
  if (f.satfinite) return "MLIR 22's nvvm.wmma.mma cannot saturate";
  return f.rounding != Rounding::none ? "MLIR 22's nvvm.wmma.mma has no rounding modes" : "";
}

std::string why_no_wgmma_op(const Form& f) {
  const std::string op = "MLIR 22's nvvm.wgmma.mma_async ";
  if (is_sparse(f)) return op + "has no sparse form";
  if (f.a_from == Place::registers) return op + "takes A only from shared memory";
  return f.a == b1 ? op + "leaves out b1's .and.popc" : "";
}

Attributes mma_attributes(const Form& f) {
  Attributes all{"shape = " + shape_of(f), attribute("multiplicandAPtxType", "mma_type", f.a),
                 attribute("multiplicandBPtxType", "mma_type", f.b)};
  if (!is_sparse(f) && !is_scaled(f)) std::ranges::copy(layouts_of(f), std::back_inserter(all));
  if (f.metadata == Metadata::ordered) all.emplace_back("orderedMetadata");
  if (f.a == b1) {
    all.push_back(attribute("b1Op", "mma_b1op", formatted("{}_popc", f.bit_op)));
  } else if (is_integer(f.a)) {
    all.push_back(attribute("intOverflowBehavior", "mma_int_overflow",
                            f.satfinite ? "satfinite" : "wrapped"));
  }
  if (!is_scaled(f)) return all;
  all.insert(all.end(),
             {attribute("kind", "block_scale_kind", f.kind),
              attribute("scaleVecSize", "scale_vec_size", formatted("x{}", f.k / f.scale_block)),
              attribute("blockScaleFormat", "block_scale_format", f.scale_a)});
  return all;
}

std::string mma_operands(const Product& product, Body& body) {
  const Form& f = product.instruction().form;
  const auto use = [&](const std::string& name) { return body.use(product.operands.at(name)); };
  std::string text = formatted("A[{}] B[{}] C[{}]", use("a"), use("b"), use("c"));
  if (is_sparse(f)) {
    text += formatted("\nsparseMetadata[{}] selector[{}]", use("metadata"),
                      body.use({constant(f.selector, "i32", "selector")}));
  }
  if (!is_scaled(f)) return text;
  for (const auto& [keyword, side] : {std::pair{"scaleA", "_a"}, {"scaleB", "_b"}}) {
    std::vector<std::string> each;
    for (const std::string stem : {"scale", "byte", "thread"}) each.push_back(use(stem + side));
    text += formatted("\n{}[{}]", keyword, join(each, ", "));
  }
  return text;
}

Value wgmma_op(const Product& product, const Value& accumulator, Body& body) {
  const Form& f = product.instruction().form;
  const auto input = [](Element type, Order order) {
    return formatted("[<{}>, #nvvm.wgmma_scale_in<one>, <{}>]", type, order);
  };
  return body.define(
      "pending", accumulator.type,
      formatted("nvvm.wgmma.mma_async {}, {},\nD [<{}>, #nvvm.wgmma_scale_out<one>{}],\nA {},\nB "
                "{}\n: {} -> {}",
                body.use({product.operands.at("a").front(), product.operands.at("b").front(),
                          accumulator}),
                shape_of(f), f.d, part_if(f.satfinite, ", <satfinite>"), input(f.a, f.layout_a),
                input(f.b, f.layout_b), accumulator.type, accumulator.type));
}

/// The product, with its accumulator taken from the struct `accumulator`.
Product continuing(Product product, const Value& accumulator, Body& body) {
  product.operands.at("d") = body.members(accumulator, product.operands.at("d"));
  return product;
}

/// Empty asm that rewrites the accumulator, and so stays in order with a fence or a wait.
Value pinned(const Product& product, const std::string& name, Body& body) {
  return inline_asm(product, {.outputs = ir::number_operands(*product.function, '$').outputs}, name,
                    body);
}

Value mma_sync_op(const Product& product, Body& body) {
  if (const std::string why = why_no_mma_op(product.instruction()); !why.empty())
    return without_an_op(product, why, "d", body);
  const Form& f = product.instruction().form;
  const auto first = [&](const char* name) { return product.operands.at(name).front(); };
  const std::string type = product.result_type(body);
  return body.define("d", type,
                     formatted("{} {}\n{}\n: ({}) -> {}",
                               dotted("nvvm.mma", part_if(is_sparse(f), "sp"),
                                      is_scaled(f) ? "block_scale" : "sync"),
                               mma_operands(product, body), long_dictionary(mma_attributes(f)),
                               types_of({first("a"), first("b"), first("c")}), type));
}

Value wmma_op(const Product& product, Body& body) {
  const Form& f = product.instruction().form;
  if (const std::string why = why_no_wmma_op(f); !why.empty())
    return without_an_op(product, why, "d", body);
  Attributes attributes = layouts_of(f);
  // The op's eltypeB is the accumulator's type.
  attributes.insert(attributes.end(),
                    {formatted("m = {} : i32, n = {} : i32, k = {} : i32", f.m, f.n, f.k),
                     attribute("eltypeA", "mma_type", f.a), attribute("eltypeB", "mma_type", f.d)});
  const Values arguments = product.intrinsic_arguments();
  const std::string type = product.result_type(body);
  return body.define("d", type,
                     formatted("nvvm.wmma.mma {}\n{}\n: ({}) -> {}", body.use(arguments),
                               long_dictionary(attributes), types_of(arguments), type));
}

}  // namespace

Value add_mma_sync(const Product& product, Body& body) {
  return kept_convergent(product, mma_sync_op, body);
}

Value add_nvidia_wmma(const Product& product, Body& body) {
  return kept_convergent(product, wmma_op, body);
}

// The fence and the wait are convergent, and the product cannot leave its place between them.
Value add_wgmma(const Product& product, Body& body) {
  body.add("// The empty asm keeps whatever writes C before the fence.");
  const Value c = pinned(product, "ready", body);
  body.add("nvvm.wgmma.fence.aligned");
  const std::string why = why_no_wgmma_op(product.instruction().form);
  const Value pending = why.empty()
                            ? wgmma_op(product, c, body)
                            : without_an_op(continuing(product, c, body), why, "pending", body);
  body.add("nvvm.wgmma.commit.group.sync.aligned");
  body.add("nvvm.wgmma.wait.group.sync.aligned 0");
  const Product done = continuing(product, pending, body);
  body.add("// The wait names no register, so LLVM could read D before it.");
  return pinned(done, "d", body);
}

void add_tcgen05(const Product& product, Body& body) {
  const Instruction& instruction = product.instruction();
  const Form& f = instruction.form;
  Values operands;
  for (const ir::VariableRef& parameter : product.function->parameters)
    operands.push_back(product.operands.at(parameter->name).front());
  Attributes attributes{
      attribute("kind", is_scaled(f) ? "block_scale_kind" : "tcgen05_mma_kind", f.kind)};
  if (!f.weight_stationary)
    attributes.push_back(attribute("ctaGroup", "cta_group", formatted("cta_{}", f.cta_group)));
  if (is_scaled(f)) {
    attributes.push_back(attribute("blockScale", "tcgen05_mma_block_scale",
                                   split(instruction.mnemonic, ".").back()));
  }
  body.add(formatted("{} {}\n{}\n: ({})",
                     dotted("nvvm.tcgen05.mma", part_if(f.weight_stationary, "ws"),
                            part_if(is_sparse(f), "sp"), part_if(is_scaled(f), "block_scale")),
                     body.use(operands), long_dictionary(attributes), types_of(operands)));
}

}  // namespace mmagen::mlir
