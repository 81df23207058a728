#include "cli/replies.hpp"

#include <nlohmann/json.hpp>

namespace mmagen::cli {

using Json = nlohmann::ordered_json;

std::string json_text(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json refusal_json(const Refusal& why) {
  return {{"index", nullptr}, {"name", nullptr},    {"target", nullptr},     {"ok", false},
          {"code", why.code}, {"field", why.field}, {"message", why.message}};
}

std::string failure_reply(const Error& error) {
  static const std::map<Exit, std::string> codes{{Exit::refused, "refused"},
                                                 {Exit::usage, "usage"},
                                                 {Exit::environment, "environment"},
                                                 {Exit::wrong_result, "wrong_result"},
                                                 {Exit::bug, "bug"}};
  const auto* refused = dynamic_cast<const Refused*>(&error);
  return json_text(Json::array({refusal_json(
      refused != nullptr ? refused->why() : Refusal{codes.at(error.status()), "", error.what()})}));
}

}  // namespace mmagen::cli
