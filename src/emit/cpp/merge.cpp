#include "emit/cpp/merge.hpp"

#include "support/text.hpp"

namespace mmagen::cpp {
namespace {

struct Paragraph {
  std::string_view text;
  std::vector<std::size_t> versions;  ///< That have it.
};
using Paragraphs = std::vector<Paragraph>;

Paragraphs paragraphs_of(std::string_view text, std::size_t version) {
  Paragraphs paragraphs;
  while (text.find_first_not_of('\n') != std::string_view::npos) {
    text.remove_prefix(text.find_first_not_of('\n'));
    const std::size_t end = std::min(text.find("\n\n"), text.find_last_not_of('\n') + 1);
    paragraphs.push_back({text.substr(0, end), {version}});
    text.remove_prefix(end);
  }
  return paragraphs;
}

/// Both, each in its order, sharing as much text as they can.
Paragraphs interleaved(const Paragraphs& old, const Paragraphs& added) {
  // shared[i][j] is the most that old[i...] and added[j...] can share.
  std::vector shared(old.size() + 1, std::vector<std::size_t>(added.size() + 1));
  for (std::size_t i = old.size(); i-- > 0;) {
    for (std::size_t j = added.size(); j-- > 0;) {
      shared[i][j] = old[i].text == added[j].text ? shared[i + 1][j + 1] + old[i].text.size()
                                                  : std::max(shared[i + 1][j], shared[i][j + 1]);
    }
  }
  Paragraphs both;
  for (std::size_t i = 0, j = 0; i < old.size() || j < added.size();) {
    const bool has_both = i < old.size() && j < added.size();
    if (has_both && old[i].text == added[j].text) {
      both.push_back(old[i++]);
      both.back().versions.push_back(added[j++].versions.front());
    } else if (has_both ? shared[i][j] == shared[i + 1][j] : i < old.size()) {
      both.push_back(old[i++]);
    } else {
      both.push_back(added[j++]);
    }
  }
  return both;
}

}  // namespace

std::string merged(const std::vector<std::string>& versions,
                   const std::vector<std::string>& macros) {
  Paragraphs all;
  for (std::size_t i = 0; i < versions.size(); ++i)
    all = interleaved(all, paragraphs_of(versions[i], i));
  std::string text;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const std::vector<std::size_t>& having = all[i].versions;
    const bool guarded = having.size() < versions.size();
    text += '\n';
    if (guarded && (i == 0 || all[i - 1].versions != having)) {
      text += formatted(
          "#if {}\n",
          join(texts(having,
                     [&](std::size_t each) { return formatted("defined({})", macros[each]); }),
               " || "));
    }
    text.append(all[i].text) += '\n';
    if (guarded && (i + 1 == all.size() || all[i + 1].versions != having)) text += "#endif\n";
  }
  return text;
}

}  // namespace mmagen::cpp
