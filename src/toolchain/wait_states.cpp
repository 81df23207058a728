#include "toolchain/wait_states.hpp"

#include <set>
#include <span>

#include "support/text.hpp"

namespace mmagen {
namespace {

/// A line without its comment: a mnemonic and operands, a label, a directive or nothing.
using Words = std::vector<std::string>;

struct Registers {
  char file = 0;  ///< `v` or `a`; 0 for any other operand.
  std::int64_t first = 0;
  std::int64_t last = 0;

  [[nodiscard]] bool overlap(const Registers& other) const {
    return file == other.file && first <= other.last && other.first <= last;
  }
  bool operator==(const Registers&) const = default;
};

/// From `v7` or `a[0:15]`.
Registers registers_in(std::string_view operand) {
  if (!operand.starts_with('v') && !operand.starts_with('a')) return {};
  const Words ends = split(operand.substr(1), "[:]");
  if (ends.empty()) return {};
  const auto first = parse_integer(ends.front());
  const auto last = parse_integer(ends.back());
  return first && last ? Registers{operand.front(), *first, *last} : Registers{};
}

bool is_label(const Words& line) { return !line.empty() && line.front().ends_with(':'); }

bool is_instruction(const Words& line) {
  return !line.empty() && !is_label(line) && !line.front().starts_with('.');
}

bool is_mfma(const Words& line) { return line.front().starts_with("v_mfma_"); }
bool is_product(const Words& line) {
  return is_mfma(line) || line.front().starts_with("v_smfmac_");
}

/// The wait states that a product's result needs, as in LLVM's GCNHazardRecognizer.
struct Latency {
  int to_use = 0;
  int to_partial_c = 0;  ///< Before another product whose C is only a part of it, or more.
};

/// None for the products that need as few as on gfx942: f32's, and those of 4 x 4.
Latency latency_of(const Words& product) {
  const auto parts = find_match(product.front(), "_(16x16|32x32)x[0-9]+(_[24]b)?_([a-z0-9]+)");
  if (!parts || parts->back() == "f32") return {};
  if (parts->back() == "f64") return {19, 17};
  // cbsz and blgp are the formats of f8f6f4's A and B, and those from 2 on have under 8 bits.
  const auto narrow_inputs = std::ranges::count_if(product, [](const std::string& word) {
    return find_match(word, "^(cbsz|blgp):[2-4]$").has_value();
  });
  const bool is_slow = !(*parts)[2].empty() || (parts->back() == "f8f6f4" && narrow_inputs < 2);
  const int passes = ((*parts)[1] == "16x16" ? 4 : 8) * (is_slow ? 2 : 1);
  return {passes + 4, passes + 2};
}

int wait_states_before(const Words& line, const Registers& result, const Latency& latency) {
  if (!is_instruction(line)) return 0;
  int needed = 0;
  // An MFMA's operands are D, A, B and C. An SMFMAC's D is its C.
  for (std::size_t i = is_mfma(line) ? 2 : 1; i < line.size(); ++i) {
    const Registers operand = registers_in(line[i]);
    if (!result.overlap(operand)) continue;
    if (!is_product(line) || i != (is_mfma(line) ? 4U : 1U)) return latency.to_use;
    if (operand != result) needed = latency.to_partial_c;
  }
  return needed;
}

class Listing {
 public:
  explicit Listing(std::span<const std::string> lines) {
    for (const std::string_view line : lines) {
      lines_.push_back(split(line.substr(0, line.find(';')), " \t\n,|()-"));
      if (is_label(lines_.back())) labels_[lines_.back().front()] = lines_.size() - 1;
    }
  }

  /// By line, how many more it needs before it.
  [[nodiscard]] std::map<std::size_t, int> missing_wait_states() const {
    std::map<std::size_t, int> missing;
    for (std::size_t i = 0; i < lines_.size(); ++i) {
      if (is_instruction(lines_[i]) && is_product(lines_[i])) find_early_uses(i, missing);
    }
    return missing;
  }

 private:
  void find_early_uses(std::size_t product, std::map<std::size_t, int>& missing) const {
    const Registers result = registers_in(lines_[product].at(1));
    const Latency latency = latency_of(lines_[product]);
    std::set<std::pair<int, std::size_t>> paths{{0, product + 1}};  // Wait states so far, and line.
    while (!paths.empty()) {
      const auto [waited, at] = paths.extract(paths.begin()).value();
      if (waited >= latency.to_use || at == lines_.size()) continue;
      const int needed = wait_states_before(lines_[at], result, latency);
      if (needed > waited) missing[at] = std::max(missing[at], needed - waited);
      for (const std::size_t next : successors(at))
        paths.emplace(std::max(waited, needed) + wait_states_of(lines_[at]), next);
    }
  }

  static int wait_states_of(const Words& line) {
    if (!is_instruction(line)) return 0;
    return line.front() == "s_nop" ? std::stoi(line.at(1), nullptr, 0) + 1 : 1;
  }

  [[nodiscard]] std::vector<std::size_t> successors(std::size_t at) const {
    const std::string mnemonic = lines_[at].empty() ? "" : lines_[at].front();
    if (mnemonic == "s_endpgm") return {};
    if (mnemonic == "s_branch") return named_lines(at);
    // A far branch adds its distance to the program counter just before.
    if (mnemonic == "s_setpc_b64") return named_lines(at - 1);
    std::vector<std::size_t> next;
    if (mnemonic.starts_with("s_cbranch_")) next = named_lines(at);
    next.push_back(at + 1);
    return next;
  }

  /// That of the first label among the operands, if any.
  [[nodiscard]] std::vector<std::size_t> named_lines(std::size_t at) const {
    for (const std::string& word : lines_[at]) {
      if (const auto found = labels_.find(word + ":"); found != labels_.end())
        return {found->second};
    }
    return {};
  }

  std::vector<Words> lines_;
  std::map<std::string, std::size_t> labels_;
};

/// Each with its line feed.
std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    lines.emplace_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
    text.remove_prefix(lines.back().size());
  }
  return lines;
}

}  // namespace

std::string with_missing_wait_states(std::string_view assembly) {
  std::vector<std::string> lines = lines_of(assembly);
  for (const auto& [line, missing] : Listing(lines).missing_wait_states()) {
    constexpr int longest_nop = 16;
    for (int left = missing; left > 0; left -= longest_nop) {
      lines[line].insert(0, formatted("\ts_nop {} ; The MFMA's result needs this on gfx950.\n",
                                      std::min(left, longest_nop) - 1));
    }
  }
  return join(lines, "");
}

}  // namespace mmagen
