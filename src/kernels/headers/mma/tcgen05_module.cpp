// A tcgen05 header, and a kernel that uses all of it for one product.
#include <bit>

#include "ir/ops/shared_memory.hpp"
#include "ir/ops/tcgen05.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/compressor.hpp"
#include "kernels/headers/mma/tcgen05.hpp"
#include "kernels/shared_operand.hpp"
#include "support/arithmetic.hpp"
#include "support/text.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;

struct Tcgen05Api : InstructionApi {
  std::map<Role, FunctionRef> descriptors;  ///< Of the operands in shared memory.
  std::map<Role, Value> first_columns;      ///< Of those in tensor memory, in one allocation.
  Value columns;                            ///< Of that allocation.
};

void add_shared_operand(Tcgen05Api& api, Role role, int threads) {
  const FragmentRef& type = api.types.at(role);
  const Order order = api.orders.at(role);
  const bool transposed = order != (role == Role::a ? Order::row : Order::col);
  const Atoms atoms =
      transposed && type->operand.type == Element::tf32 ? Atoms::wide : Atoms::usual;
  const FunctionRef offset = tile_offset(formatted("{}_offset", role), type->operand, order, atoms);
  api.loads[role] = load_tile(type, offset, order, threads);
  api.descriptors[role] =
      tcgen05_descriptor(formatted("{}_descriptor", role), type->operand.tile, transposed, atoms);
}

/// The accumulator comes first, and each operand starts at a multiple of 8.
void lay_out_columns(Tcgen05Api& api, const Instruction& instruction) {
  constexpr int alignment = 8;
  constexpr unsigned smallest_allocation = 32;
  int end = 0;
  for (const Role role : {Role::d, Role::a, Role::metadata, Role::scale_a, Role::scale_b}) {
    const Operand* operand = instruction.operand(role);
    if (operand == nullptr || operand->place != Place::tensor) continue;
    api.first_columns[role] = constant(formatted("{}_column", role), end,
                                       formatted("The first of {}.", operand->registers()));
    end += ceil_div(operand->registers(), alignment) * alignment;
  }
  const unsigned columns = std::max(std::bit_ceil(static_cast<unsigned>(end)), smallest_allocation);
  api.columns =
      constant("tensor_columns", static_cast<int>(columns), "The allocation that holds them.");
}

Tcgen05Api tcgen05_api_for(const Instruction& instruction, Order layout_d) {
  Tcgen05Api api;
  api.types = tcgen05_types(instruction);
  for (const auto& [role, type] : api.types) {
    const Order order = api.orders[role] = order_in_memory(instruction.form, role, layout_d);
    if (type->operand.place == Place::shared) {
      add_shared_operand(api, role, instruction.threads());
    } else {
      (role == Role::d ? api.store : api.loads[role]) =
          tensor_transfer(instruction, role, type, order);
    }
  }
  api.mma = start_product(instruction);
  lay_out_columns(api, instruction);
  return api;
}

class Probe {
 public:
  Probe(const std::string& name, const Instruction& instruction, const Tcgen05Api& api)
      : instruction_(instruction),
        api_(api),
        cta_group_(instruction.form.cta_group),
        b_(header(name)) {}

  FunctionRef build() {
    declare_operands();
    const Value barrier = b_.let("barrier", control_words());
    const Value slot = b_.let("slot", barrier + barrier_bytes);
    const Value thread = b_.let("thread", ops::thread_index(Vendor::nvidia));
    rank_ = b_.let("rank", cta_group_ == 1 ? Value(0) : ops::rank_in_cluster());
    const FunctionRef synchronize = synchronize_tensor(cta_group_);

    b_.when(thread == 0, [&] { b_.run(ops::barrier_init(), {barrier, 1}); });
    if (cta_group_ == 2) {
      b_.run(ops::fence_barrier_init());
      b_.run(synchronize);
    }
    b_.when(thread < 32, [&] {
      b_.run(ops::tensor_allocate(cta_group_, api_.columns), {slot});
      b_.run(ops::tensor_stop_allocating(cta_group_));
    });
    b_.run(synchronize);
    tensor_ = b_.let("tensor", call(ops::tensor_allocated(), {slot}));
    b_.blank_line();
    for (const auto& [role, load] : api_.loads) transfer(load, role);
    b_.run(synchronize);
    b_.when(thread == 0 && rank_ == 0, [&] {
      b_.run(api_.mma, mma_arguments());
      b_.run(commit_products(cta_group_), {barrier});
    });
    b_.run(wait_for_products(), {barrier, 0});
    b_.run(ops::sync_warp(Vendor::nvidia));
    transfer(api_.store, Role::d);
    b_.blank_line();
    b_.run(synchronize);
    b_.when(thread < 32, [&] { b_.run(ops::tensor_release(cta_group_, api_.columns), {tensor_}); });
    return b_.finish();
  }

 private:
  static constexpr int barrier_bytes = 8;
  static constexpr int control_bytes = 2 * barrier_bytes;

  /// The largest tiles take all the static shared memory that a block may have.
  [[nodiscard]] bool needs_dynamic_shared() const {
    constexpr int most_static_bytes = 48 * 1024;
    return instruction_.a.tile.bytes() + instruction_.b.tile.bytes() + control_bytes >
           most_static_bytes;
  }

  [[nodiscard]] Function header(const std::string& name) const {
    const int dynamic_bytes = needs_dynamic_shared() ? control_bytes : 0;
    std::string summary = "One product of packed matrices.";
    if (dynamic_bytes != 0)
      summary += formatted(" It needs {} bytes of dynamic shared memory.", dynamic_bytes);
    return {.name = name + "_kernel",
            .summary = summary,
            .side = Side::kernel,
            .launch = {instruction_.threads(), cta_group_, dynamic_bytes}};
  }

  /// The address of a barrier and, after it, of the slot that an allocation writes.
  Value control_words() {
    if (needs_dynamic_shared()) return ops::dynamic_shared(Vendor::nvidia);
    return ops::shared_address(
        b_.declare(array_of("control", Scalar::u64, control_bytes / 8, Storage::shared)));
  }

  void declare_operands() {
    for (const auto& [role, type] : api_.types) {
      const std::string name(name_of(role));
      memory_[role] = b_.parameter(
          name + "_memory",
          (role == Role::d ? pointer_to : pointer_to_const)(storage_for(type->operand.type)));
      if (type->operand.place == Place::shared)
        tiles_[role] = b_.declare(fragment_of(name, type, Storage::shared));
    }
  }

  [[nodiscard]] Value address_of(Role role) const {
    return tensor_ + api_.first_columns.at(role == Role::c ? Role::d : role);
  }

  /// A pair of blocks shares out B's columns and the other matrices' rows; both need B's scales.
  [[nodiscard]] int words_to_second_half(Role role, int stride) const {
    if (role == Role::scale_b) return 0;
    const Operand& operand = *instruction_.operand(role);
    const bool cuts_between_lines =
        api_.orders.at(role) == (role == Role::b ? Order::col : Order::row);
    const int half = (role == Role::b ? operand.cols : operand.rows) / 2;
    return (cuts_between_lines ? half * stride : half) * bits_of(operand.type) /
           bits_of(storage_for(operand.type));
  }

  void transfer(const FunctionRef& function, Role role) {
    const int stride = packed_stride(instruction_, role, api_.orders.at(role));
    b_.run(function, {tiles_.contains(role) ? tiles_.at(role) : address_of(role),
                      memory_.at(role) + rank_ * words_to_second_half(role, stride), stride});
  }

  [[nodiscard]] std::vector<Value> mma_arguments() const {
    const auto source = [&](Role role) {
      if (!tiles_.contains(role)) return address_of(role);
      return call(api_.descriptors.at(role), {ops::shared_address(tiles_.at(role))});
    };
    std::vector<Value> arguments{address_of(Role::d), source(Role::a), source(Role::b),
                                 literal(Scalar::boolean, 1)};
    for (const Role role : {Role::metadata, Role::scale_a, Role::scale_b}) {
      if (api_.types.contains(role)) arguments.push_back(address_of(role));
    }
    return arguments;
  }

  const Instruction& instruction_;
  const Tcgen05Api& api_;
  int cta_group_;
  Builder b_;
  std::map<Role, Value> memory_;
  std::map<Role, Value> tiles_;
  Value rank_;
  Value tensor_;
};

}  // namespace

Module tcgen05_module(const std::string& name, const Instruction& instruction, Order layout_d) {
  const Form& form = instruction.form;
  const Tcgen05Api api = tcgen05_api_for(instruction, layout_d);
  Module module = module_with_types(name, instruction, api.types);
  const auto add_constant = [&](const Value& value) {
    module.constants.push_back(value.as<Read>()->variable);
  };
  add_constant(constant("cta_group", form.cta_group));
  for (const auto& [role, column] : api.first_columns) add_constant(column);
  add_constant(api.columns);

  std::vector<FunctionRef>& functions = module.functions;
  if (is_sparse(form)) functions.push_back(compressor(form.a, form.sparsity));
  functions.insert(functions.end(),
                   {ops::tensor_allocate(form.cta_group, api.columns), ops::tensor_allocated(),
                    ops::tensor_stop_allocating(form.cta_group),
                    ops::tensor_release(form.cta_group, api.columns), ops::barrier_init(),
                    synchronize_tensor(form.cta_group)});
  if (form.cta_group == 2) functions.push_back(ops::fence_barrier_init());
  for (const auto& [role, load] : api.loads) functions.push_back(load);
  for (const auto& [role, descriptor] : api.descriptors) functions.push_back(descriptor);
  functions.insert(functions.end(),
                   {api.mma, commit_products(form.cta_group), wait_for_products(), api.store});
  module.kernels = {Probe(name, instruction, api).build()};
  return module;
}

}  // namespace mmagen::kernels
