// Any spec is refused with a `nearest` that passes, or compiles.
#include <nlohmann/json.hpp>

#include "fuzz/properties.hpp"
#include "generate/artifact.hpp"
#include "harness/data/random.hpp"
#include "harness/verify/gemm_draw.hpp"
#include "spec/keys.hpp"
#include "spec/names/target_names.hpp"
#include "spec/write.hpp"
#include "testing.hpp"

namespace mmagen::testing {
namespace {

using nlohmann::json;

/// Makes a valid spec, and then changes a few of its keys to any values that the schema allows.
class SpecDraw {
 public:
  explicit SpecDraw(std::uint64_t seed) : seed_(seed), random_(seed) {}

  json spec() {
    const Op op = random_.any_of(all_values<Op>());
    json spec = op == Op::gemm ? json(to_json(draw_gemm(seed_, targets_).spec)) : row(op);
    spec["name"] = "drawn";
    if (random_.between(0, 3) != 0) spec.erase("tuning");
    for (std::int64_t left = random_.between(0, 3); left > 0; --left) change(spec, op);
    return spec;
  }

 private:
  json row(Op op) {
    json spec = to_json(resolve(random_.any_of(listed(*random_.any_of(targets_)))).spec);
    spec["op"] = name_of(op);
    for (const Key& key : keys_under("")) {
      if (!key.applies_to(op)) spec.erase(key.name());
    }
    for (json& size : spec["shape"])
      size = size.get<int>() << (op == Op::tile && random_.between(0, 1) == 0 ? 1 : 0);
    return spec;
  }

  /// The ends of the range, powers of two, and their neighbours.
  int number_in(IntegerRange range) {
    const int power = 1 << random_.between(0, random_.between(0, 3) == 0 ? 30 : 8);
    return std::clamp(random_.any_of<int>({range.lowest, range.highest, power, power, power,
                                           power + 1, power / 2 * 3}),
                      range.lowest, range.highest);
  }

  json value_of(const KeyValues& values) {
    std::vector<json> choices(values.words.begin(), values.words.end());
    choices.insert(choices.end(), values.numbers.begin(), values.numbers.end());
    if (values.range) choices.insert(choices.end(), 3, json(number_in(*values.range)));
    if (values.boolean) choices.insert(choices.end(), {true, false});
    return choices.empty() ? json::object() : random_.any_of(choices);
  }

  void change(json& spec, Op op) {
    std::vector<Key> keys = all_keys();
    std::erase_if(keys, [&](const Key& key) {
      return !key.applies_to(op) || key.values.pattern || key.path == "op" ||
             (key.path.starts_with("scale") && !spec.contains("scale"));
    });
    const Key key = random_.between(0, 3) == 0 ? key_at("target") : random_.any_of(keys);
    json* place = &spec;
    for (const std::string& name : split(key.path, ".")) {
      if (!place->is_object()) *place = json::object();
      place = &(*place)[name == any_name ? "x" : name];
    }
    *place = key.arity == Arity::three
                 ? json::array({value_of(key.values), value_of(key.values), value_of(key.values)})
                 : value_of(key.values);
  }

  std::uint64_t seed_;
  Random random_;
  // One of each kind, so that the many RDNA3s do not crowd out the rest.
  std::vector<const Target*> targets_ = parse_targets(
      "70 75 80 89 90 90a 90a 100a 103a 120f 120a gfx908 gfx90a gfx942 gfx950 gfx1100 gfx1201 "
      "gfx1250");
};

/// Seeds from `first` up to `end` are planned, and every `stride`th is compiled too.
void check_drawn_specs(std::uint64_t first, std::uint64_t end, std::uint64_t stride) {
  std::uint64_t readable = 0;
  for (std::uint64_t seed = first; seed < end; ++seed) {
    const std::string text = SpecDraw(seed).spec().dump();
    INFO("seed " << seed << ": " << text);
    std::vector<Resolution> passing;
    CHECK_NOTHROW(passing = check_spec_file(text));
    if (passing.empty()) continue;
    ++readable;
    CHECK_NOTHROW(generate(passing, ArtifactKind::cuda, Route::llvm, 1));
    const Target& target = passing.front().target();
    if (seed % stride != 0 || !can_compile_for(target, passing.front().instruction().min_ptx))
      continue;
    CHECK_NOTHROW(generate(
        passing, target.vendor() == Vendor::amd ? ArtifactKind::hsaco : ArtifactKind::cubin,
        Route::llvm, 1));
  }
  CHECK(readable > (end - first) / 2);
}

TEST_CASE("any spec is refused with a nearest that passes, or compiles") {
  check_drawn_specs(0, 150, 1);
}

TEST_CASE("many more specs have a nearest that passes, or give source") {
  check_drawn_specs(150, 1500, 50);
}

TEST_CASE("thousands of specs compile", "[.][spec-sweep]") { check_drawn_specs(1500, 4500, 1); }

}  // namespace
}  // namespace mmagen::testing
