#include "kernels/host/fields.hpp"

#include <utility>
#include "kernels/host/launching.hpp"
#include "plan/gemm.hpp"
#include "support/error.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

FunctionRef alignment_test() {
  Builder b(
      {.name = "is_aligned",
       .summary = "Whether a matrix, its lines and its batches all start at multiples of `bytes`.",
       .side = Side::host,
       .result = boolean});
  const Value matrix = b.parameter("matrix", pointer_to_const(none));
  const Value bits = b.parameter("bits", i32);
  const Value ld = b.parameter("ld", i64);
  const Value stride = b.parameter("stride", i64);
  const Value bytes = b.parameter("bytes", i32);
  b.give(cast(u64, matrix) % bytes == 0 && ld * bits % (bytes * 8) == 0 &&
         stride * bits % (bytes * 8) == 0);
  return b.finish();
}

FunctionRef matrix_checker(int promised) {
  Builder b({.name = "check_matrix", .side = Side::host, .result = i32});
  const Value matrix = b.parameter("matrix", pointer_to_const(none));
  const Value bits = b.parameter("bits", i32);
  const Value length = b.parameter("length", i64);
  const Value ld = b.parameter("ld", i64);
  const Value stride = b.parameter("stride", i64);
  give_if(b, matrix == 0, Status::null_argument);
  give_if(b, is_no_stride(ld, length) || is_no_stride(stride, 0), Status::short_stride);
  give_if(b, cast(u64, matrix) % ceil_div(bits, 8) != 0, Status::unaligned);
  if (promised != 0)
    give_if(b, !call(alignment_test(), {matrix, bits, ld, stride, promised}), Status::unaligned);
  b.give(status(Status::ok));
  return b.finish();
}

std::string order_text(const GemmInput& input) {
  return input.k_contiguous == (input.role == Role::a) ? "row" : "col";
}

/// The field that counts a matrix's rows as they lie in memory, or B's columns.
std::string lines_text(const Gemm& gemm, Role matrix) {
  if (matrix == Role::b) return "n";
  const bool is_indexed = matrix == Role::a ? gemm.options.gather : gemm.options.scatter;
  return is_indexed ? formatted("{}_row_count", matrix) : "m";
}

std::string input_note(const Gemm& gemm, const GemmInput& input) {
  const WeightOrder order = gemm.options.weights.order;
  const std::string lying = input.role == Role::b && order != WeightOrder::plain
                                ? formatted("as {}'s qweight", order)
                                : order_text(input) + "-major";
  return formatted("{}, {}, {}{}.",
                   input.role == Role::a ? lines_text(gemm, Role::a) + " x k" : "k x n", input.type,
                   lying, Gemm::packs(input) ? "; for a launch, what packing wrote" : "");
}

std::string scales_note(const Gemm& gemm, const GemmInput& input, bool is_checkpoint) {
  const Scaling& scaling = present(input.scaling);
  const auto count = [](const std::string& size, int block) {
    if (block == Scaling::whole) return std::string("1");
    return block == 1 ? size : formatted("ceil({} / {})", size, block);
  };
  const bool is_for_halves = scaling.rows == Scaling::whole && input.pairs == Pairs::halves;
  const std::string down = is_for_halves ? "2" : count(lines_text(gemm, input.role), scaling.rows);
  const std::string along =
      input.role == Role::d
          ? formatted("ceil(d's columns / {})", scaling.k)
          : count(input.shards > 1 ? formatted("{} k", input.shards) : "k", scaling.k);
  return formatted("{} x {}, {}, {}.{}", is_checkpoint ? along : down, is_checkpoint ? down : along,
                   scaling.format, scaling.layout,
                   input.packs_scales() ? " Only packing reads it." : "");
}

std::string columns_text(const Gemm& gemm) { return gemm.b.pairs == Pairs::none ? "n" : "n / 2"; }

/// Whether a launch reads each element of an input where it writes its result. Else one tile's
/// stores would race with another's loads. C has B's columns, and a formula's input has D's.
bool lines_up_with_d(const Gemm& gemm, bool has_columns_of_b) {
  return !gemm.options.scatter && (!has_columns_of_b || gemm.b.pairs == Pairs::none);
}

std::string element_input_note(const Gemm& gemm, Element type, bool has_columns_of_b) {
  const bool may_be_d = lines_up_with_d(gemm, has_columns_of_b) && bits_of(type) == bits_of(gemm.d);
  return formatted("m x {}, {}, {}-major; it {} be d.", has_columns_of_b ? "n" : columns_text(gemm),
                   type, gemm.layout_d, may_be_d ? "may" : "cannot");
}

std::string formula_input_note(const Gemm& gemm, const EpilogueInput& input) {
  if (input.per == Per::launch) return formatted("One {} on the device.", input.type);
  if (input.per == Per::element) return element_input_note(gemm, input.type, false);
  return formatted("{} of {}.", input.per == Per::row ? "m" : columns_text(gemm), input.type);
}

/// A quantised D, as the A that the next gemm takes it for.
GemmInput as_input(const Gemm& gemm) {
  return {
      .role = Role::d, .type = gemm.d, .scaling = gemm.options.scale_d, .multiplied_as = gemm.d};
}

Value as_size(const Value& size) { return cast(i32, size); }

}  // namespace

GemmFields::GemmFields(const Gemm& gemm) : gemm_(gemm), term_inputs_(inputs_of(terms_of(gemm))) {
  for (const auto& [name, fixed, multiple] :
       {std::tuple{"m", gemm.m, 1}, {"n", gemm.n, gemm.n_multiple()}, {"k", gemm.k, 1}}) {
    const std::string if_open = multiple == 1 ? "" : formatted("A multiple of {}.", multiple);
    add(name, i64, fixed ? formatted("Must be {}.", *fixed) : if_open);
  }
  for (const GemmInput* input : {&gemm.a, &gemm.b}) {
    add(std::string(name_of(input->role)), pointer_to_const(none), input_note(gemm, *input));
  }
  std::vector<std::string> matrices{"a", "b"};
  for (const TermInput& input : term_inputs_) {
    if (input.per != Per::element) continue;
    add(matrices.emplace_back(input.name), pointer_to_const(none),
        element_input_note(gemm, input.type, true) +
            (input.factor.empty() ? "" : formatted(" Not read if {} is 0.", input.factor)));
  }
  add(matrices.emplace_back("d"), pointer_to(none),
      formatted("{} x {}, {}, {}-major.", lines_text(gemm, Role::d), columns_text(gemm), gemm.d,
                gemm.layout_d));
  add_strides(matrices);
  for (const TermInput& input : term_inputs_) {
    if (input.per == Per::launch) add(input.name, storage_for(input.type));
    if (input.per != Per::column) continue;
    add(input.name, pointer_to_const(none), formatted("n of {}.", input.type));
    if (gemm.options.is_grouped()) add("stride_" + input.name, i64);
  }
  add_users();
  add_scales(gemm.a);
  add_scales(gemm.b);
  add_scales(as_input(gemm));
  if (gemm.options.weights.has_g_idx)
    add("g_idx", pointer_to_const(none), "For packing: the group of each k, as int32.");
  add("workspace", pointer_to(none), "As many bytes as the function below says, zeroed once.");
}

void GemmFields::add(std::string name, Type type, std::string note) {
  fields_.push_back(std::make_shared<Variable>(Variable{
      .name = std::move(name), .type = type, .storage = Storage::field, .note = std::move(note)}));
}

void GemmFields::add_strides(const std::vector<std::string>& matrices) {
  for (const std::string& matrix : matrices) {
    if (matrix != "b" || !is_checkpoint(gemm_.b))
      add("ld" + matrix, i64, matrix == "a" ? "Strides count elements; 0 means packed." : "");
  }
  if (gemm_.options.batched) add("batch", i64, "How many products.");
  add_groups();
  std::string note = formatted("From one {} to the next; with 0, all share an input.",
                               gemm_.options.batched ? "batch" : "group");
  for (const std::string& matrix : matrices) {
    const Role input = matrix == "a" ? Role::a : Role::b;
    if (gemm_.options.steps(matrix == name_of(input) ? input : Role::d))
      add("stride_" + matrix, i64, std::exchange(note, ""));
  }
}

void GemmFields::add_groups() {
  const GemmOptions& options = gemm_.options;
  if (!options.is_grouped()) return;
  const auto add_array = [&](std::string name, std::string_view note) {
    add(std::move(name), pointer_to_const(none), formatted("On the device, as int32: {}.", note));
  };
  add("groups", i64, formatted("Up to {}.", max_groups));
  if (options.grouping == Grouping::masked) {
    add_array("group_rows", "how many of each group's m rows count");
    add("expected_rows", i64, "About how many that is, for the choice of a kernel; 0 means m.");
  } else {
    add_array("group_ends", formatted("where each group ends along {}",
                                      options.grouping == Grouping::k ? "k" : "m"));
  }
  if (options.gather) {
    add_array("a_rows", "the row of a, and of its scales, that each of the m rows reads");
    add("a_row_count", i64, "The rows of a; at least 1.");
  }
  if (options.scatter) {
    add_array("d_rows", "the row of d that each of the m rows goes to; no two are the same");
    add("d_row_count", i64, "The rows of d.");
  }
}

void GemmFields::add_users() {
  const auto add_one = [&](const std::string& name, Per per, Type type, std::string note) {
    add(name, type, std::move(note));
    if (per == Per::element) add("ld_" + name, i64);
    const bool steps =
        per == Per::column ? gemm_.options.has_batches() : gemm_.options.steps(Role::d);
    if (per != Per::launch && steps) add("stride_" + name, i64);
  };
  for (const EpilogueInput& input : gemm_.options.epilogue.inputs)
    add_one(input.name, input.per, pointer_to_const(none), formula_input_note(gemm_, input));
  for (const EpilogueOutput& output : gemm_.options.epilogue.outputs) {
    add_one(output.name, Per::element, pointer_to(none),
            formatted("An output as d, in {}.", output.type.value_or(gemm_.d)));
  }
}

void GemmFields::add_scales(const GemmInput& input) {
  if (!input.scaling) return;
  const std::string name = formatted("scale_{}", input.role);
  const Scaling& scaling = *input.scaling;
  add(name, input.role == Role::d ? pointer_to(none) : pointer_to_const(none),
      scales_note(gemm_, input, is_checkpoint(input)));
  if (scaling.layout == ScaleLayout::linear && !is_checkpoint(input)) {
    if (input.has_rows_of_scales())
      add("ld_" + name, i64, "From one row of scales to the next; 0 means packed.");
    if (scaling.varies_along_k())
      add("step_" + name, i64,
          formatted("From one block of {} to the next; 0 means 1.",
                    input.role == Role::d ? "a row" : "K"));
  }
  if (gemm_.options.steps(input.role)) add("stride_" + name, i64);
  if (scaling.has_global) {
    const char* each = input.role == Role::b && gemm_.options.is_grouped() ? " for each group" : "";
    add("global_" + name, pointer_to_const(none),
        input.pairs == Pairs::halves
            ? formatted("Two f32 on the device{}: the gate's, then up's.", each)
            : formatted("One f32 on the device{}.", each));
  }
  if (scaling.has_offsets)
    add("offset_b", pointer_to_const(none),
        "For packing: an offset for each scale, lying as they do, in their format.");
  if (!scaling.has_zero_array) return;
  add(formatted("zero_{}", input.role), pointer_to_const(none),
      is_checkpoint(input) ? formatted("For packing: {}'s qzeros.", gemm_.options.weights.order)
                           : formatted("{} zero point for each scale, lying as they do, in {}.",
                                       input.role == Role::a ? "A" : "For packing: a",
                                       is_signed(input.type) ? "s8" : "u8"));
}

bool GemmFields::has(std::string_view name) const {
  return std::ranges::find(fields_, name, &Variable::name) != fields_.end();
}

Value GemmFields::operator[](std::string_view name) const {
  if (name.starts_with("stride_") && !has(name)) return literal(i64, 0);
  return read(*std::ranges::find(fields_, name, &Variable::name));
}

Value GemmFields::across(const GemmInput& input) const {
  const std::optional<int>& fixed = input.role == Role::a ? gemm_.m : gemm_.n;
  return fixed ? literal(i64, *fixed) : (*this)[input.role == Role::a ? "m" : "n"];
}

Value GemmFields::height_of(Role matrix) const {
  const std::string count = formatted("{}_row_count", matrix);
  return has(count) ? (*this)[count] : across(gemm_.a);
}

Value GemmFields::batches_of(Role matrix) const {
  return gemm_.options.steps(matrix) ? batches() : 1;
}

void GemmFields::check_sizes(Builder& b, bool with_n) const {
  for (const auto& [name, fixed] : {std::pair{"m", gemm_.m}, {"n", gemm_.n}, {"k", gemm_.k}}) {
    if (with_n || *name != 'n')
      give_if(b, fixed ? (*this)[name] != *fixed : is_no_size((*this)[name]), Status::wrong_size);
  }
  if (with_n && !gemm_.n && gemm_.n_multiple() != 1)
    give_if(b, (*this)["n"] % gemm_.n_multiple() != 0, Status::wrong_size);
  for (const char* count : {"batch", "expected_rows", "a_row_count", "d_row_count"}) {
    if (has(count)) give_if(b, is_no_size((*this)[count]), Status::wrong_size);
  }
  if (has("groups"))
    give_if(b, batches() < 0 || batches() > constant("max_groups", max_groups), Status::wrong_size);
}

Value GemmFields::check_stride(Builder& b, const std::string& name) const {
  Value stride = (*this)["stride_" + name];
  if (has("stride_" + name)) give_if(b, is_no_stride(stride, 0), Status::short_stride);
  return stride;
}

std::string GemmFields::ld_of(const std::string& name) const {
  return (has("ld_" + name) ? "ld_" : "ld") + name;
}

Value GemmFields::check_matrix(Builder& b, const std::string& name, Element type,
                               const Value& length, const Value& is_used) const {
  const Value given = (*this)[ld_of(name)];
  Value ld = b.let(ld_of(name), select(given != 0, given, length));
  const Value found =
      b.let(has("ld_" + name) ? "status_of_" + name : name + "_status",
            call(matrix_checker(gemm_.options.alignment),
                 {(*this)[name], bits_of(type), length, ld, (*this)["stride_" + name]}));
  b.when(is_used && found != status(Status::ok), [&] { b.give(found); });
  return ld;
}

Value GemmFields::check_input(Builder& b, const GemmInput& input) const {
  return check_matrix(b, std::string(name_of(input.role)), input.type,
                      input.k_contiguous ? depth() : across(input), depth() != 0);
}

Value GemmFields::aligned(const std::string& name, Element type, const Value& ld) const {
  if (gemm_.promises_vectors()) return 1;
  return cast(i32, call(alignment_test(), {(*this)[name], bits_of(type), ld,
                                           (*this)["stride_" + name], Gemm::vector_bytes}));
}

Value GemmFields::check_array(Builder& b, const std::string& name, Element type,
                              const Value& is_used) const {
  const Value array = (*this)[name];
  give_if(b, is_used && array == 0, Status::null_argument);
  if (bits_of(type) > 8) give_if(b, cast(u64, array) % (bits_of(type) / 8) != 0, Status::unaligned);
  return cast(pointer_to_const(storage_for(type)), array);
}

void GemmFields::check_scales(Builder& b, const GemmInput& input, ScaleArguments& found) const {
  const std::string name = formatted("scale_{}", input.role);
  found.data = check_array(
      b, name, present(input.scaling).format,
      input.scales_along_k() && input.role != Role::d ? depth() != 0 : literal(boolean, 1));
  check_scale_strides(b, input, found);
}

/// Along an axis with one block, a stride is 0.
void GemmFields::check_scale_strides(Builder& b, const GemmInput& input,
                                     ScaleArguments& found) const {
  const std::string name = formatted("scale_{}", input.role);
  found.stride = check_stride(b, name);
  Value& ld = found.ld = literal(i64, is_checkpoint(input) ? 1 : 0);
  Value& step = found.step = is_checkpoint(input) ? across(input) : literal(i64, 0);
  Value packed = 1;
  if (has("step_" + name)) {
    const Value given = (*this)["step_" + name];
    give_if(b, is_no_stride(given, 0), Status::short_stride);
    step = b.let("step_" + name, select(given != 0, given, 1));
    if (has("ld_" + name))
      packed = b.let("packed_" + name,
                     select(given != 0, 1,
                            ceil_div(input.role == Role::d ? columns_of_d()
                                                           : depth() * std::max(input.shards, 1),
                                     present(input.scaling).k)));
  }
  if (!has("ld_" + name)) return;
  const Value given = (*this)["ld_" + name];
  ld = b.let("ld_" + name, select(given != 0, given, packed));
  give_if(b, is_no_stride(ld, packed), Status::short_stride);
}

std::pair<Value, Value> GemmFields::lines_of(const Value& cols) const {
  const Value rows = across(gemm_.a);
  return gemm_.layout_d == Order::row ? std::pair{rows, cols} : std::pair{cols, rows};
}

Value GemmFields::columns_of_d() const {
  return across(gemm_.b) / (gemm_.b.pairs == Pairs::none ? 1 : 2);
}

void GemmFields::check_apart_from_d(Builder& b, const std::string& name,
                                    const Value& is_used) const {
  const Value input = (*this)[name];
  give_if(b, is_used && input != 0 && cast(u64, input) == cast(u64, (*this)["d"]),
          Status::short_stride);
}

MatrixArguments GemmFields::check_term_input(Builder& b, const TermInput& input) const {
  const GemmFields& field = *this;
  const Value is_used = input.factor.empty()
                            ? literal(boolean, 1)
                            : field[input.factor] != cast(field[input.factor].type(), 0);
  switch (input.per) {
    case Per::launch: return {field[input.name]};
    case Per::row:
    case Per::column:
      return {.data = check_array(b, input.name, input.type, is_used),
              .stride = check_stride(b, input.name)};
    case Per::element:
      if (!lines_up_with_d(gemm_, true)) check_apart_from_d(b, input.name, is_used);
      return {cast(pointer_to_const(storage_for(input.type)), field[input.name]),
              check_matrix(b, input.name, input.type, lines_of(across(gemm_.b)).second, is_used),
              field["stride_" + input.name]};
  }
  fail(Exit::bug, "no such input");
}

MatrixArguments GemmFields::check_formula_input(Builder& b, const EpilogueInput& input) const {
  const auto& [name, per, type] = input;
  const Value always = literal(boolean, 1);
  if (per == Per::launch) return {check_array(b, name, type, always)};
  if (per == Per::element) {
    if (!lines_up_with_d(gemm_, false)) check_apart_from_d(b, name, always);
    return {cast(pointer_to_const(storage_for(type)), (*this)[name]),
            check_matrix(b, name, type, lines_of(columns_of_d()).second, always),
            (*this)["stride_" + name]};
  }
  const Value stride = check_stride(b, name);
  return {.data = check_array(b, name, type, always), .stride = stride};
}

MatrixArguments GemmFields::check_output(Builder& b, const std::string& name, Element type) const {
  const GemmFields& field = *this;
  const Value lines = lines_of(columns_of_d()).first;
  const Value length = lines_of(columns_of_d()).second;
  const Value ld = check_matrix(b, name, type, length, literal(boolean, 1));
  const Value stride = field["stride_" + name];
  if (gemm_.options.steps(Role::d)) {
    b.when(batches() > 1, [&] {
      give_if(b, stride < length, Status::short_stride);
      b.note(formatted("The batches of {} follow each other, or their lines interleave.",
                       name == "d" ? "D" : name));
      give_if(b, (stride - length) / ld < lines - 1 && (ld - length) / stride < batches() - 1,
              Status::short_stride);
    });
  }
  return {cast(pointer_to(storage_for(type)), field[name]), ld, stride, aligned(name, type, ld)};
}

void GemmFields::check_quantised(Builder& b, const GemmInput& input, const MatrixArguments& matrix,
                                 ScaleArguments& scales) const {
  const std::string name = formatted("scale_{}", input.role);
  if (const int bits = bits_of(input.type); bits < 8)
    give_if(b, (matrix.ld | matrix.stride) * bits % 8 != 0, Status::unaligned);
  check_scales(b, input, scales);
  scales.data = cast(pointer_to(storage_for(present(input.scaling).format)), (*this)[name]);
  if (has("global_" + name))
    scales.global = check_array(b, "global_" + name, Element::f32, literal(boolean, 1));
  if (gemm_.options.steps(input.role)) {
    give_if(b, batches() > 1 && (scales.stride == 0 || (matrix.stride == 0 && matrix.ld != 0)),
            Status::short_stride);
  }
}

InputArguments GemmFields::check_quantised_a(Builder& b, const Value& a,
                                             const Value& scale_a) const {
  GemmFields own = *this;
  for (const Value& parameter : {a, scale_a}) {
    const VariableRef& variable = parameter.as<Read>()->variable;
    *std::ranges::find(own.fields_, variable->name, &Variable::name) = variable;
  }
  const Value ld = own.check_input(b, gemm_.a);
  InputArguments found{
      .matrix = {cast(pointer_to(u8), a), ld, own["stride_a"], own.aligned("a", gemm_.a.type, ld)}};
  own.check_quantised(b, gemm_.a, found.matrix, found.scales);
  return found;
}

void GemmFields::check_groups(Builder& b, GemmArguments& found) const {
  const GemmFields& field = *this;
  const auto array = [&](const std::string& name) {
    return check_array(b, name, Element::s32, literal(boolean, 1));
  };
  found.groups = {gemm_.options.grouping, array(has("group_ends") ? "group_ends" : "group_rows")};
  if (has("expected_rows")) {
    const Value given = field["expected_rows"];
    found.groups.expected_rows = select(given != 0, smaller(given, field["m"]), field["m"]);
  }
  if (gemm_.options.gather) {
    give_if(b, field["a_row_count"] == 0, Status::wrong_size);
    found.a.gather = {array("a_rows"), as_size(field["a_row_count"])};
  }
  if (gemm_.options.scatter) found.scatter = {array("d_rows"), as_size(field["d_row_count"])};
  found.b.scales.global_stride = gemm_.b.pairs == Pairs::halves ? 2 : 1;
}

void GemmFields::check_results(Builder& b, GemmArguments& found) const {
  for (const TermInput& input : term_inputs_)
    found.term_inputs.emplace_back(input, check_term_input(b, input));
  for (const EpilogueInput& input : gemm_.options.epilogue.inputs)
    found.users.emplace_back(input.name, check_formula_input(b, input));
  for (const auto& [name, formula, type] : gemm_.options.epilogue.outputs)
    found.users.emplace_back(name, check_output(b, name, type.value_or(gemm_.d)));
  found.d = check_output(b, "d", gemm_.d);
  if (gemm_.options.scale_d) check_quantised(b, as_input(gemm_), found.d, found.scale_d);
}

GemmArguments GemmFields::check_matrices(Builder& b) const {
  const GemmFields& field = *this;
  const Value elements = field["m"] * field["n"];
  give_if(b, elements > constant("max_result_elements", Gemm::max_result_elements),
          Status::wrong_size);
  give_if(b, gemm_.options.has_batches() ? elements == 0 || batches() == 0 : elements == 0,
          Status::ok);
  b.blank_line();
  GemmArguments found{.k = as_size(depth()), .workspace = cast(pointer_to(u8), field["workspace"])};
  if (gemm_.options.has_batches()) found.batches = as_size(batches());
  if (gemm_.options.is_grouped()) check_groups(b, found);
  for (const GemmInput* input : {&gemm_.a, &gemm_.b}) {
    const std::string name(name_of(input->role));
    auto& [extent, matrix, scales, pairs, gather] = found.input(input->role);
    pairs = input->pairs;
    extent = as_size(across(*input));
    matrix = {.data = cast(pointer_to_const(u8), field[name]), .stride = field["stride_" + name]};
    if (Gemm::packs(*input)) {
      give_if(b, depth() != 0 && field[name] == 0, Status::null_argument);
      give_if(b, cast(u64, field[name]) % Gemm::vector_bytes != 0, Status::unaligned);
      matrix.aligned = 1;
    } else {
      matrix.ld = check_input(b, *input);
      matrix.aligned = aligned(name, input->type, matrix.ld);
    }
    if (input->scaling && !input->packs_scales()) check_scales(b, *input, scales);
    if (input->role == Role::a && has("zero_a"))
      scales.zeros = check_array(b, "zero_a", Element::u8, depth() != 0);
    if (const std::string global = "global_scale_" + name; has(global))
      scales.global = check_array(b, global, Element::f32, literal(boolean, 1));
  }
  check_results(b, found);
  return found;
}

GemmArguments GemmFields::check_weights(Builder& b) const {
  const GemmInput& input = gemm_.b;
  const Value always = literal(boolean, 1);
  GemmArguments found{.k = as_size(depth())};
  auto& [extent, matrix, scales, pairs, gather] = found.b;
  pairs = input.pairs;
  extent = as_size(across(input));
  matrix = {.data = cast(pointer_to_const(u8), (*this)["b"]), .stride = (*this)["stride_b"]};
  if (gemm_.options.has_batches()) found.batches = as_size(batches());
  if (is_checkpoint(input)) {
    check_array(b, "b", input.type, always);
  } else {
    matrix.ld = check_input(b, input);
  }
  if (input.packs_scales()) {
    check_scales(b, input, scales);
  } else if (has("zero_b")) {
    check_scale_strides(b, input, scales);
  }
  if (has("zero_b")) scales.zeros = check_array(b, "zero_b", Element::u8, always);
  if (has("offset_b"))
    scales.offsets = check_array(b, "offset_b", present(input.scaling).format, always);
  if (has("g_idx")) found.g_idx = check_array(b, "g_idx", Element::s32, always);
  return found;
}

}  // namespace mmagen::kernels
