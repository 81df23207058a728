#include "harness/gemm_draw.hpp"

#include "harness/random.hpp"

namespace mmagen {
namespace {

using enum Element;

bool one_in(Random& random, int count) { return random.between(1, count) == 1; }

template <class T>
T any_of(Random& random, const std::vector<T>& choices) {
  return choices.at(static_cast<std::size_t>(random.between(0, std::ssize(choices) - 1)));
}

/// Around the edges of chunks and tiles more often than not.
int draw_size(Random& random, int most) {
  if (one_in(random, 4)) return static_cast<int>(random.between(1, 9));
  if (one_in(random, 2)) return static_cast<int>(random.between(1, most));
  return static_cast<int>(random.between(1, most / 32) * 32 +
                          any_of<int>(random, {0, 0, 0, 1, -1, 8, -8}));
}

/// Each group, and within it each type of A, is as likely as any other.
Form draw_form(Random& random, const Target& target) {
  std::vector<Entry> entries = listed(target);
  std::erase_if(entries, [&](const Entry& each) {
    return target.vendor() == Vendor::nvidia && each.form.family != Family::mma;
  });
  const auto narrow_by = [&](const auto& key) {
    std::vector<decltype(key(entries.front()))> keys;
    for (const Entry& entry : entries) add_once(keys, key(entry));
    std::erase_if(entries, [&, chosen = any_of(random, keys)](const Entry& each) {
      return key(each) != chosen;
    });
  };
  const bool plain = one_in(random, 2);
  if (plain)
    std::erase_if(entries,
                  [](const Entry& each) { return is_sparse(each.form) || is_scaled(each.form); });
  narrow_by(
      [](const Entry& each) { return std::pair{is_sparse(each.form), is_scaled(each.form)}; });
  narrow_by([](const Entry& each) { return each.form.a; });
  return any_of(random, entries).form;
}

GemmOptions draw_options(Random& random, const Form& form) {
  GemmOptions options{
      .batched = one_in(random, 4),
      .fast_accumulate = bits_of(form.a) == 8 && !is_integer(form.a) && one_in(random, 2),
      .alignment = one_in(random, 4) ? any_of<int>(random, {4, 16, 16, 64}) : 0,
      .sparse_operand = one_in(random, 2) ? Role::a : Role::b};
  for (const auto& [scaling, format] :
       {std::pair{&options.scale_a, form.scale_a}, {&options.scale_b, form.scale_b}}) {
    const ScaleLayout layout = any_of(random, all_values<ScaleLayout>());
    if (is_scaled(form))
      *scaling = Scaling{.format = element_of(format), .k = form.scale_block, .layout = layout};
  }
  if (one_in(random, 2)) {
    options.epilogue = {
        one_in(random, 2), one_in(random, 2), one_in(random, 2),
        one_in(random, 2) ? any_of(random, all_values<Activation>()) : Activation::none};
  }
  return options;
}

/// Any schedule, with tiles small enough that the drawn sizes take several. Many are refused.
Tuning draw_hopper_tuning(Random& random, Element input) {
  Tuning tuning{
      .tile = {{any_of<int>(random, {64, 64, 128, 192, 256}),
                any_of<int>(random, {8, 16, 32, 48, 64, 80, 112, 128, 208, 256}),
                any_of<int>(random, {1, 1, 2}) * 1024 / bits_of(input)}},
      .stages = one_in(random, 2) ? std::optional(any_of<int>(random, {2, 3})) : std::nullopt,
      .split_k = any_of<int>(random, {1, 1, 2, 5}),
      .band = any_of<int>(random, {1, 2, 8}),
      .cluster = any_of<int>(random, {1, 2}),
      .side_by_side = one_in(random, 2),
      .transposed = one_in(random, 2),
      .held_pieces = any_of<int>(random, {0, 1, 4}),
      .head_start = any_of<int>(random, {0, 1, 2})};
  if (tuning.transposed == true) std::swap((*tuning.tile)[0], (*tuning.tile)[1]);
  return tuning;
}

Spec draw_spec(Random& random, const Target& target) {
  Form form = draw_form(random, target);
  Spec spec{.op = Op::gemm,
            .layout_d = any_of(random, all_values<Order>()),
            .accumulator = form.d,
            .gemm = draw_options(random, form)};
  if (is_sparse(form) && spec.gemm.sparse_operand == Role::b) {
    std::swap(form.a, form.b);
    std::swap(spec.gemm.scale_a, spec.gemm.scale_b);
  }
  const std::vector results{f32, f32, f16, f16, bf16, bf16, e4m3, e5m2, e4m3fnuz, e5m2fnuz, s8, u8};
  const Element d = one_in(random, 2) ? form.d : any_of(random, results);
  const bool reads_c = spec.gemm.epilogue.beta || spec.gemm.epilogue.bias;
  spec.request = {.a = form.a,
                  .b = form.b,
                  .c = reads_c && one_in(random, 3) ? any_of(random, results) : d,
                  .d = d,
                  .layout_a = any_of(random, all_values<Order>()),
                  .layout_b = any_of(random, all_values<Order>()),
                  .sparsity = form.sparsity};
  for (std::optional<int>* size : {&spec.request.m, &spec.request.n, &spec.request.k}) {
    if (one_in(random, 5)) *size = draw_size(random, 200);
  }
  return spec;
}

}  // namespace

Resolution draw_gemm(std::size_t index, const std::vector<const Target*>& targets) {
  Random random(index);
  // Targets differ by generation far more than within one.
  std::map<std::pair<Generation, bool>, std::vector<const Target*>> kinds;
  for (const Target* target : targets)
    kinds[{target->generation, target->reach == Reach::forward}].push_back(target);
  const Target& target =
      *any_of(random, std::next(kinds.begin(), random.between(0, std::ssize(kinds) - 1))->second);
  while (true) {
    Spec spec = draw_spec(random, target);
    spec.index = index;
    spec.name = formatted("gemm_{}", index);
    Resolution resolution = resolve(std::move(spec), target);
    if (resolution.impossible() != nullptr) continue;
    const auto& plan = std::get<GemmPlan>(resolution.outcome);
    if (plan.hopper.empty() || plan.transposes_inputs() || one_in(random, 3)) return resolution;
    while (true) {
      Spec tuned = resolution.spec;
      tuned.tuning = draw_hopper_tuning(random, present(tuned.request.a));
      if (Resolution each = resolve(std::move(tuned), target); each.impossible() == nullptr)
        return each;
    }
  }
}

GemmTrial draw_trial(const Spec& spec) {
  Random random(~spec.index);
  const auto size = [&](const std::optional<int>& fixed, int most) {
    return fixed.value_or(one_in(random, 30) ? 0 : draw_size(random, most));
  };
  GemmTrial trial{
      .shape = {size(spec.request.m, 200), size(spec.request.n, 200), size(spec.request.k, 420)},
      .batches = static_cast<int>(random.between(1, 3)),
      .seed = spec.index};
  for (Spacing& spacing : trial.spacings)
    spacing = {one_in(random, 2), static_cast<int>(random.between(0, 2)),
               one_in(random, 5) ? 1 : 0};
  for (const Role role : {Role::a, Role::b, Role::c, Role::scale_a, Role::scale_b}) {
    if (one_in(random, 4)) trial.shared.push_back(role);
  }
  return trial;
}

}  // namespace mmagen
