// NVIDIA's shared memory is reached by inline PTX, which ptxas schedules as it would any access.
// AMD's is reached by plain loads and stores, since there LLVM does the scheduling.
#include "ir/ops/memory.hpp"

#include "ir/ops/ptx.hpp"
#include "support/text.hpp"

namespace mmagen::ir::ops {
namespace {

using enum Scalar;

std::vector<Variable> values(Scalar type, int count, Storage storage) {
  std::vector<Variable> each;
  for (const char name : std::string_view("xyzw", static_cast<std::size_t>(count)))
    each.push_back({std::string(1, name), type, storage});
  return each;
}

std::vector<Variable> load_parameters(Scalar type, int count, Variable source) {
  std::vector<Variable> parameters = values(type, count, Storage::output);
  parameters.push_back(std::move(source));
  return parameters;
}

std::vector<Variable> store_parameters(Variable destination, Scalar type, int count) {
  std::vector<Variable> parameters = values(type, count, Storage::value);
  parameters.insert(parameters.begin(), std::move(destination));
  return parameters;
}

/// "$x, $y", with `mark` for the dollar.
std::string value_list(int count, std::string_view mark = "$") {
  return join(texts(values(u32, count, Storage::value),
                    [&](const Variable& each) { return formatted("{}{}", mark, each.name); }),
              ", ");
}

std::string ptx_type(Scalar type, int count) {
  return count == 1 ? formatted("b{}", bits_of(type)) : formatted("v{}.b{}", count, bits_of(type));
}

std::string ptx_values(int count) {
  return count == 1 ? "$x" : formatted("{{{}}}", value_list(count));
}

/// `pointer` is C++ for the address, with `$type` for what lies there.
std::string place_text(std::string_view pointer, Scalar type, int count) {
  const std::string whole = count == 1 ? formatted("mmagen::alias<{}>", type)
                                       : formatted("mmagen::vector<{}, {}>", type, count);
  return formatted("*{}", substitute(pointer, {{"type", whole}}));
}

std::vector<std::string> load_statements(std::string_view pointer, Scalar type, int count) {
  const std::string place = place_text(pointer, type, count);
  if (count == 1) return {formatted("x = {};", place)};
  std::vector statements{formatted("const auto all = {};", place)};
  for (const Variable& each : values(type, count, Storage::output))
    statements.push_back(formatted("{} = all[{}];", each.name, statements.size() - 1));
  return statements;
}

std::vector<std::string> store_statements(std::string_view pointer, Scalar type, int count) {
  const std::string all =
      count == 1 ? "x"
                 : formatted("mmagen::vector<{}, {}>{{{}}}", type, count, value_list(count, ""));
  return {formatted("{} = {};", place_text(pointer, type, count), all)};
}

constexpr std::string_view amd_shared = "mmagen::in_shared<$type>(address)";

FunctionRef matrices(Meaning meaning, std::string_view verb,
                     const std::vector<Variable>& parameters, Order order, std::string_view text) {
  const int count = static_cast<int>(parameters.size()) - 1;
  const bool transposed = order == Order::col;
  const std::string line = replace_all(replace_all(std::string(text), "FORM",
                                                   formatted("sync.aligned.m8n8.x{}{}.shared.b16",
                                                             count, transposed ? ".trans" : "")),
                                       "VALUES", value_list(count));
  return operation(
      formatted("{}_matrices{}", verb, transposed ? "_transposed" : ""),
      "An 8 x 8 matrix for each register; each lane names one row.", none, parameters,
      {.meaning = meaning, .effects = Effects::memory, .assembly = {line}, .order = order});
}

FunctionRef plain_load(Meaning meaning, std::string name, Scalar type, int count) {
  return operation(std::move(name), "", none,
                   load_parameters(type, count, {"memory", pointer_to_const(none)}),
                   {.meaning = meaning,
                    .effects = Effects::memory,
                    .statements = load_statements("static_cast<const $type*>(memory)", type, count),
                    .number = bits_of(type) / 8});
}

}  // namespace

FunctionRef load_vector(Scalar type, int count) {
  return plain_load(Meaning::load_vector, "load_vector", type, count);
}

FunctionRef store_vector(Scalar type, int count) {
  return operation("store_vector", "", none,
                   store_parameters({"memory", pointer_to(none)}, type, count),
                   {.meaning = Meaning::store_vector,
                    .effects = Effects::memory,
                    .statements = store_statements("static_cast<$type*>(memory)", type, count),
                    .number = bits_of(type) / 8});
}

FunctionRef load_from_l2(Scalar type, int count, Vendor vendor) {
  if (vendor == Vendor::amd) return plain_load(Meaning::load_from_l2, "load_from_l2", type, count);
  return ptx_statement(
      Meaning::load_from_l2, "load_from_l2", "",
      load_parameters(type, count, {"memory", pointer_to_const(none)}),
      {formatted("ld.global.cg.{} {}, [$memory];", ptx_type(type, count), ptx_values(count))},
      bits_of(type) / 8);
}

FunctionRef store_to_l2(Scalar type, int count, Vendor vendor) {
  if (vendor == Vendor::amd) return store_vector(type, count);
  return ptx_statement(
      Meaning::store_vector, "store_to_l2", "",
      store_parameters({"memory", pointer_to(none)}, type, count),
      {formatted("st.global.cg.{} [$memory], {};", ptx_type(type, count), ptx_values(count))},
      bits_of(type) / 8);
}

Value count_in(const Value& counter, Vendor vendor) {
  Operation definition{.meaning = Meaning::count_in, .effects = Effects::memory};
  if (vendor == Vendor::amd) {
    definition.statements = {
        "return __hip_atomic_fetch_add(static_cast<uint32_t*>(counter), 1, __ATOMIC_ACQ_REL,",
        "                              __HIP_MEMORY_SCOPE_AGENT);"};
  } else {
    definition.assembly = {"atom.acq_rel.gpu.global.add.u32 $result, [$counter], 1;"};
  }
  return call(operation("count_in",
                        "Returns how many came before, and makes what they had written visible.",
                        u32, {{"counter", pointer_to(none)}}, definition),
              {counter});
}

Value dynamic_shared(Vendor vendor) {
  const std::string alignment =
      vendor == Vendor::amd
          ? formatted("__attribute__((shared, aligned({})))", SharedTile::alignment)
          : formatted("__shared__ __align__({})", SharedTile::alignment);
  return call(operation("dynamic_shared", "", u32, {},
                        {.meaning = Meaning::dynamic_shared,
                         .statements = {formatted("extern {} uint8_t mmagen_shared[];", alignment),
                                        "return mmagen::shared_address(mmagen_shared);"}}));
}

Value shared_address(const Value& array) {
  Variable parameter = *array.variable();
  parameter.name = "array";
  parameter.storage = Storage::value;
  return call(
      operation("shared_address", "", u32, {parameter},
                {.meaning = Meaning::shared_address, .source = "mmagen::shared_address(&$array)"}),
      {array});
}

Value load_shared(Scalar type, const Value& address, Vendor vendor) {
  const std::string name = formatted("load_shared_{}", short_name(type));
  Operation definition{.meaning = Meaning::load_shared, .effects = Effects::memory};
  if (vendor == Vendor::amd) {
    definition.statements = {formatted("return {};", place_text(amd_shared, type, 1))};
  } else if (type == u8) {
    // PTX has no 8-bit registers, so LLVM gets a plain load.
    definition.statements = {
        "uint32_t byte;",
        R"(asm volatile("ld.shared.u8 %0, [%1];" : "=r"(byte) : "r"(address) : "memory");)",
        "return uint8_t(byte);"};
  } else {
    definition.assembly = {formatted("ld.shared.b{} $result, [$address];", bits_of(type))};
  }
  return call(operation(name, "", type, {{"address", u32}}, definition), {address});
}

FunctionRef load_shared_vector(Scalar type, int count, Vendor vendor) {
  Operation definition{.meaning = Meaning::load_shared_vector,
                       .effects = Effects::memory,
                       .number = bits_of(type) / 8};
  if (vendor == Vendor::amd) {
    definition.statements = load_statements(amd_shared, type, count);
  } else {
    definition.assembly = {
        formatted("ld.shared.{} {}, [$address];", ptx_type(type, count), ptx_values(count))};
  }
  return operation("load_shared_vector", "", none, load_parameters(type, count, {"address", u32}),
                   definition);
}

FunctionRef store_shared(Scalar type, int count, Vendor vendor) {
  Operation definition{
      .meaning = Meaning::store_shared, .effects = Effects::memory, .number = bits_of(type) / 8};
  Scalar held = type;
  if (vendor == Vendor::amd) {
    definition.statements = store_statements(amd_shared, type, count);
  } else {
    definition.assembly = {
        formatted("st.shared.{} [$address], {};", ptx_type(type, count), ptx_values(count))};
    if (type == u8) held = u32;  // PTX has no 8-bit registers.
  }
  return operation(formatted("store_shared_b{}", count * bits_of(type)), "", none,
                   store_parameters({"address", u32}, held, count), definition);
}

FunctionRef load_matrices(int count, Order order) {
  return matrices(Meaning::load_matrices, "load", load_parameters(u32, count, {"row", u32}), order,
                  "ldmatrix.FORM {VALUES}, [$row];");
}

FunctionRef store_matrices(int count, Order order) {
  return matrices(Meaning::store_matrices, "store", store_parameters({"row", u32}, u32, count),
                  order, "stmatrix.FORM [$row], {VALUES};");
}

FunctionRef copy_async(int bytes, bool zero_fills) {
  std::vector<Variable> parameters{{"destination", u32}, {"source", pointer_to_const(none)}};
  if (zero_fills) parameters.push_back({"source_bytes", u32});
  // Only a copy of 16 bytes can bypass L1.
  return ptx_statement(
      Meaning::copy_async, formatted("copy_async_{}", bytes), "", parameters,
      {formatted("cp.async.{}.shared.global [$destination], [$source], {}{};",
                 bytes == 16 ? "cg" : "ca", bytes, zero_fills ? ", $source_bytes" : "")},
      bytes);
}

FunctionRef commit_copies() {
  return ptx_statement(Meaning::commit_copies, "commit_copies",
                       "Makes a group of this thread's copies since the last one.", {},
                       {"cp.async.commit_group;"});
}

FunctionRef wait_for_copies() {
  return ptx_statement(Meaning::wait_for_copies, "wait_for_copies",
                       "Waits until all but this thread's latest `pending` groups are done.",
                       {immediate("pending")}, {"cp.async.wait_group $pending;"});
}

FunctionRef arrive_after_copies() {
  return ptx_statement(Meaning::arrive_after_copies, "arrive_after_copies",
                       "Arrives once this thread's copies have landed, and does not wait for that.",
                       {{"barrier", u32}},
                       {"cp.async.mbarrier.arrive.noinc.shared::cta.b64 [$barrier];"});
}

FunctionRef prefetch_to_l1() {
  return ptx_statement(Meaning::hint, "prefetch_to_l1", "", {{"memory", pointer_to_const(none)}},
                       {"prefetch.global.L1 [$memory];"});
}

}  // namespace mmagen::ir::ops
