#include "toolchain/wait_states.hpp"

#include <set>
#include <span>

#include "support/text.hpp"

namespace mmagen {
namespace {

constexpr int wait_states_needed = 20;

/// A line without its comment: a mnemonic and operands, a label, a directive or nothing.
using Words = std::vector<std::string>;

struct Registers {
  char file = 0;  ///< `v` or `a`; 0 for any other operand.
  std::int64_t first = 0;
  std::int64_t last = 0;

  [[nodiscard]] bool overlap(const Registers& other) const {
    return file == other.file && first <= other.last && other.first <= last;
  }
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

/// Those on the matrix core that take 16 passes. f8f6f4 takes 8 unless A or B has 8 bits, which
/// are the formats 0 and 1 of `cbsz` and `blgp`.
bool needs_twenty(const Words& line) {
  if (line.empty() || !line.front().starts_with("v_mfma_")) return false;
  if (!line.front().ends_with("_32x32x64_f8f6f4"))
    return line.front().find("_32x32x4_2b_") != std::string::npos;
  return std::ranges::count_if(line, [](const std::string& word) {
           return find_match(word, "^(cbsz|blgp):[2-4]$").has_value();
         }) < 2;
}

/// Another product's D and C have rules of their own, which ask for fewer than 19.
bool uses(const Words& line, const Registers& result) {
  const bool is_mfma = line.front().starts_with("v_mfma_");
  const bool is_product = is_mfma || line.front().starts_with("v_smfmac_");
  for (std::size_t i = is_product ? 2 : 1; i < line.size(); ++i) {
    const bool is_c = is_mfma && i == 4;
    if (!is_c && result.overlap(registers_in(line[i]))) return true;
  }
  return false;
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
      if (needs_twenty(lines_[i])) find_early_uses(i, missing);
    }
    return missing;
  }

 private:
  void find_early_uses(std::size_t product, std::map<std::size_t, int>& missing) const {
    const Registers result = registers_in(lines_[product].at(1));
    std::set<std::pair<int, std::size_t>> paths{{0, product + 1}};  // Wait states so far, and line.
    while (!paths.empty()) {
      const auto [waited, at] = paths.extract(paths.begin()).value();
      if (waited >= wait_states_needed || at == lines_.size()) continue;
      if (is_instruction(lines_[at]) && uses(lines_[at], result)) {
        missing[at] = std::max(missing[at], wait_states_needed - waited);
      } else {
        for (const std::size_t next : successors(at))
          paths.emplace(waited + wait_states_of(lines_[at]), next);
      }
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
      lines[line].insert(0, formatted("\ts_nop {} ; The MFMA's result needs {} wait states.\n",
                                      std::min(left, longest_nop) - 1, wait_states_needed));
    }
  }
  return join(lines, "");
}

}  // namespace mmagen
