#include "toolchain/elf.hpp"

#include <bit>
#include <utility>

namespace mmagen::elf {
namespace {

using Word = std::uint32_t;

Word gnu_hash(std::string_view name) {
  Word hash = 5381;
  for (const char letter : name) hash = hash * 33 + static_cast<unsigned char>(letter);
  return hash;
}

Word system_v_hash(std::string_view name) {
  Word hash = 0;
  for (const char letter : name) {
    hash = (hash << 4) + static_cast<unsigned char>(letter);
    hash ^= (hash >> 24) & 0xf0;
  }
  return hash & 0x0fffffff;
}

Word gnu_buckets(std::size_t count) { return std::max(static_cast<Word>(count / 4), 1U); }

}  // namespace

Word add_string(std::string& table, std::string_view text) {
  const auto offset = static_cast<Word>(table.size());
  table.append(text).push_back('\0');
  return offset;
}

Word gnu_bucket(std::string_view name, std::size_t count) {
  return gnu_hash(name) % gnu_buckets(count);
}

std::string gnu_hash_table(const std::vector<std::string>& names) {
  constexpr Word first_symbol = 1;
  constexpr Word filter_shift = 26;
  constexpr std::size_t filter_bits_per_name = 12;
  const std::size_t count = names.size();
  std::vector<std::uint64_t> filter(std::bit_ceil(count * filter_bits_per_name / 64 + 1));
  std::vector<Word> buckets(gnu_buckets(count));
  std::vector<Word> chains;
  for (Word i = 0; i < count; ++i) {
    const Word hash = gnu_hash(names[i]);
    filter[hash / 64 % filter.size()] |= (1UL << hash % 64) | (1UL << (hash >> filter_shift) % 64);
    const Word bucket = gnu_bucket(names[i], count);
    if (buckets[bucket] == 0) buckets[bucket] = first_symbol + i;
    const bool ends_chain = i + 1 == count || gnu_bucket(names[i + 1], count) != bucket;
    chains.push_back(ends_chain ? hash | 1U : hash & ~1U);
  }
  const std::vector head{gnu_buckets(count), first_symbol, static_cast<Word>(filter.size()),
                         filter_shift};
  return bytes_of(head) + bytes_of(filter) + bytes_of(buckets) + bytes_of(chains);
}

std::string hash_table(const std::vector<std::string>& names) {
  const auto symbols = static_cast<Word>(names.size() + 1);
  std::vector<Word> buckets(symbols);
  std::vector<Word> chains(symbols);
  for (Word i = 1; i < symbols; ++i)
    chains[i] = std::exchange(buckets[system_v_hash(names[i - 1]) % symbols], i);
  return bytes_of(std::vector{symbols, symbols}) + bytes_of(buckets) + bytes_of(chains);
}

}  // namespace mmagen::elf
