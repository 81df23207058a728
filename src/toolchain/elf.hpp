// The records and tables of 64-bit ELF files, in the host's byte order.
#pragma once

#include <elf.h>

#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "support/error.hpp"

namespace mmagen::elf {

template <class Record>
std::string bytes_of(const std::vector<Record>& records) {
  return {reinterpret_cast<const char*>(records.data()), records.size() * sizeof(Record)};
}

template <class Record>
std::vector<Record> records_in(std::string_view bytes, std::size_t offset, std::size_t count) {
  ensure(offset + count * sizeof(Record) <= bytes.size(), "an object file ends early");
  std::vector<Record> records(count);
  if (count != 0) std::memcpy(records.data(), bytes.data() + offset, count * sizeof(Record));
  return records;
}

/// Appends to a table of strings, and returns the offset there.
std::uint32_t add_string(std::string& table, std::string_view text);

/// The bucket of `name` in a .gnu.hash of `count` names.
std::uint32_t gnu_bucket(std::string_view name, std::size_t count);
/// The sections .gnu.hash and .hash. `names` are those of symbols 1 and on, by rising bucket.
std::string gnu_hash_table(const std::vector<std::string>& names);
std::string hash_table(const std::vector<std::string>& names);

}  // namespace mmagen::elf
