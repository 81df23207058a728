#include "spec/schema.hpp"

#include <nlohmann/json.hpp>

#include "spec/keys.hpp"
#include "spec/names/name.hpp"
#include "support/text.hpp"
#include "support/version.hpp"

namespace mmagen {
namespace {

using Json = nlohmann::ordered_json;
using Schemas = std::vector<Json>;

Json any_of(const Schemas& schemas) {
  return schemas.size() == 1 ? schemas.front() : Json{{"anyOf", schemas}};
}

Schemas schemas_of(const KeyValues& values) {
  Schemas schemas;
  if (!values.words.empty()) schemas.push_back({{"enum", values.words}});
  if (!values.numbers.empty()) schemas.push_back({{"enum", values.numbers}});
  if (values.range) {
    schemas.push_back({{"type", "integer"},
                       {"minimum", values.range->lowest},
                       {"maximum", values.range->highest}});
  }
  if (values.boolean) schemas.push_back({{"type", "boolean"}});
  if (values.pattern) {
    schemas.push_back({{"type", "string"}});
    if (!values.pattern->empty()) schemas.back()["pattern"] = *values.pattern;
  }
  return schemas;
}

Json schema_of(const Key& key);

Json object_at(std::string_view path) {
  // An unknown hint is only a warning.
  Json object{{"type", "object"}, {"additionalProperties", path == "tuning.plan"}};
  for (const Key& key : keys_under(path)) {
    if (key.name() == any_name) {
      object["patternProperties"][std::string(name_pattern)] = schema_of(key);
      continue;
    }
    object["properties"][key.name()] = schema_of(key);
    if (key.required) object["required"].push_back(key.name());
  }
  return object;
}

Json schema_of(const Key& key) {
  Schemas forms = schemas_of(key.values);
  const Json array{{"type", "array"}, {"items", any_of(forms)}};
  if (key.arity == Arity::one_or_more) forms.push_back(array);
  if (key.arity == Arity::three) {
    forms = {array};
    forms.back().update({{"minItems", 3}, {"maxItems", 3}});
  }
  if (!keys_under(key.path).empty()) forms.insert(forms.begin(), object_at(key.path));
  Json schema{{"description", key.description}};
  schema.update(any_of(forms));
  return schema;
}

/// The `properties` that forbid each key under `path` that does not apply to `op`.
Json forbidden_in(Op op, std::string_view path) {
  Json properties = Json::object();
  for (const Key& key : keys_under(path)) {
    if (!key.applies_to(op)) {
      properties[key.name()] = false;
    } else if (const Json inner = forbidden_in(op, key.path); !inner.empty()) {
      properties[key.name()]["properties"] = inner;
    }
  }
  return properties;
}

Json rule_for(Op op) {
  Json rule;
  rule["if"]["properties"]["op"]["const"] = name_of(op);
  if (op != Spec{}.op) rule["if"]["required"].push_back("op");
  rule["then"]["properties"] = forbidden_in(op, "");
  return rule;
}

Json one_spec() {
  Json spec = object_at("");
  for (const Op op : all_values<Op>()) spec["allOf"].push_back(rule_for(op));
  spec["if"]["required"].push_back("instruction");
  spec["else"]["required"] = Json::array({"shape", "dtypes"});
  return spec;
}

}  // namespace

Json spec_schema() {
  const Json spec{{"$ref", "#/definitions/spec"}};
  // Draft 7 is the newest that editors fully support.
  return {{"$schema", "http://json-schema.org/draft-07/schema#"},
          {"title", formatted("A spec file of mmagen {}", version())},
          {"description", "One spec, or an array of them that becomes one output."},
          {"if", {{"type", "array"}}},
          {"then", {{"minItems", 1}, {"items", spec}}},
          {"else", spec},
          {"definitions", {{"spec", one_spec()}}}};
}

}  // namespace mmagen
