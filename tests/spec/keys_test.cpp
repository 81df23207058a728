// The table of keys, which the schema is made from, against what the reader does.
#include <nlohmann/json.hpp>

#include "spec/keys.hpp"
#include "spec/read.hpp"
#include "testing.hpp"

namespace mmagen::testing {
namespace {

using nlohmann::json;

/// Why the reader refuses a spec that has `value` at `key`; no code if it does not.
Refusal refusal_with(const Key& key, const json& value, Op op) {
  json spec = json::parse(
      R"({"target":"sm_80","shape":{"m":16,"n":8,"k":16},"dtypes":{"a":"e4m3"},"name":"x"})");
  spec["op"] = name_of(op);
  spec["unsupported"] = "stub";  // Some targets take nothing else.
  const json scale{{"format", "ue8m0"}, {"block", 32}};
  if (key.path.starts_with("sparsity.")) spec["sparsity"] = {{"pattern", "2:4"}, {"operand", "a"}};
  if (key.path.starts_with("scale.")) spec["scale"] = scale;
  if (find_match(key.path, "^scale\\.[ab]\\.")) spec["scale"] = {{"a", scale}, {"b", scale}};
  if (key.path.starts_with("scale.d.")) spec["scale"] = {{"d", scale}};
  if (key.path.starts_with("epilogue.inputs."))
    spec["epilogue"] = json::parse(R"({"formula":"x","inputs":{"x":{"per":"row"}}})");
  if (key.path.starts_with("epilogue.outputs."))
    spec["epilogue"]["outputs"]["x"]["formula"] = "acc";
  spec[json::json_pointer(
      formatted("/{}", replace_all(replace_all(key.path, any_name, "x"), ".", "/")))] =
      key.arity == Arity::three ? json::array({value, value, value}) : value;
  const auto result = read_specs(spec.dump()).front();
  if (const auto* unreadable = std::get_if<UnreadableSpec>(&result)) return unreadable->why;
  return {std::get<Spec>(result).warnings.empty() ? "" : "unknown_key"};
}

Op op_for(const Key& key) { return key.applies_to(Op::gemm) ? Op::gemm : key.only_in.front(); }

std::vector<json> samples_of(const KeyValues& values) {
  std::vector<json> samples(values.words.begin(), values.words.end());
  samples.insert(samples.end(), values.numbers.begin(), values.numbers.end());
  if (values.range) samples.insert(samples.end(), {values.range->lowest, values.range->highest});
  if (values.boolean) samples.insert(samples.end(), {true, false});
  return samples;
}

TEST_CASE("the reader knows every key and value of the schema") {
  for (const Key& key : all_keys()) {
    for (const json& value : samples_of(key.values)) {
      const Refusal why = refusal_with(key, value, op_for(key));
      INFO(key.path << " = " << value << ": " << why.message);
      CHECK_FALSE(is_one_of<std::string>(why.code, {"unknown_key", "bad_value", "unknown_target"}));
    }
  }
}

TEST_CASE("the reader refuses a number outside the schema's range") {
  for (const Key& key : all_keys()) {
    if (!key.values.range) continue;
    for (const int number : {key.values.range->lowest - 1, key.values.range->highest + 1}) {
      INFO(key.path << " = " << number);
      CHECK(refusal_with(key, number, op_for(key)).field == key.path);
    }
  }
}

TEST_CASE("the reader refuses a key in each op where the schema forbids it") {
  for (const Key& key : all_keys()) {
    const std::vector<json> samples = samples_of(key.values);
    for (const Op op : all_values<Op>()) {
      if (key.applies_to(op) || samples.empty()) continue;
      INFO(key.path << " in " << name_of(op));
      CHECK(is_one_of<std::string>(refusal_with(key, samples.front(), op).code,
                                   {"inapplicable_key", "unknown_key"}));
    }
  }
}

TEST_CASE("the schema describes every key") {
  const json spec = json::parse(mmagen({"schema"}).output)["definitions"]["spec"];
  for (const Key& key : all_keys()) {
    json schema = spec;
    for (const std::string& name : split(key.path, ".")) {
      json object = schema.contains("anyOf") ? schema["anyOf"][0] : schema;
      schema = name == any_name ? object["patternProperties"].front() : object["properties"][name];
    }
    INFO(key.path);
    CHECK(schema.at("description").get<std::string>().ends_with("."));
  }
}

}  // namespace
}  // namespace mmagen::testing
