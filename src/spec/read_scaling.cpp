#include "spec/read_scaling.hpp"

#include "spec/keys.hpp"
#include "spec/spellings.hpp"
#include "support/error.hpp"

namespace mmagen {
namespace {

int read_side(const Node& node) {
  return node.word() == "all" ? Scaling::whole : node.integer(1, largest_option);
}

/// Rows, then K.
std::pair<int, int> read_block(const Node& node) {
  if (node.is_array()) {
    const std::vector<Node> sides = node.items();
    if (sides.size() != 2) node.reject("[rows, k]");
    return {read_side(sides[0]), read_side(sides[1])};
  }
  if (is_one_of<std::string>(node.word(), {"row", "all"})) return {1, Scaling::whole};
  if (node.word() == "tensor") return {Scaling::whole, Scaling::whole};
  if (const auto sides = find_match(node.word(), "^([1-9][0-9]{0,3}) ?x ?([1-9][0-9]{0,3})$")) {
    const std::pair block{std::stoi((*sides)[1]), std::stoi((*sides)[2])};
    if (std::max(block.first, block.second) <= largest_option) return block;
  }
  if (!find_match(node.word(), "^[0-9]")) node.reject("a count of K, [rows, k], row or tensor");
  return {1, node.integer(1, largest_option)};
}

/// `named` is what the input's type brought.
Scaling read_one(const Node& node, const std::optional<Scaling>& named) {
  node.allow_keys(texts(keys_under("scale.a"), &Key::name));
  Scaling scaling = named.value_or(Scaling{});
  if (!named || node.find("format")) scaling.format = read_gemm_scale_format(node.at("format"));
  if (!named || node.find("block"))
    std::tie(scaling.rows, scaling.k) = read_block(node.at("block"));
  if (named && scaling != named)
    refuse("conflict", node.path(), "disagrees with the scale that the input's type names");
  if (const auto layout = node.find("layout")) scaling.layout = layout->choice<ScaleLayout>();
  if (const auto global = node.find("global")) scaling.has_global = global->boolean();
  if (const auto zero = node.find("zero_point")) {
    if (is_one_of<std::string>(zero->word(), {"true", "false"})) {
      scaling.has_zero_array = zero->boolean();
    } else {
      scaling.zero_point = zero->integer();
    }
  }
  return scaling;
}

Weights read_weights(const Node& node) {
  node.check_keys();
  const auto order = node.find("order");
  const auto g_idx = node.find("g_idx");
  return {order ? order->choice<WeightOrder>() : WeightOrder::plain, g_idx && g_idx->boolean()};
}

}  // namespace

void read_scaling(const Node& node, Spec& spec) {
  if (const auto weights = node.find("weights")) spec.gemm.weights = read_weights(*weights);
  const auto scale = node.find("scale");
  if (!scale) return;
  const bool apart = scale->is_object() && (scale->find("a") || scale->find("b"));
  if (apart) scale->allow_keys({"a", "b"});
  for (const auto& [key, scaling] :
       {std::pair{"a", &spec.gemm.scale_a}, {"b", &spec.gemm.scale_b}}) {
    if (const auto own = apart ? scale->find(key) : scale) *scaling = read_one(*own, *scaling);
  }
}

}  // namespace mmagen
