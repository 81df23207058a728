#include <cstring>

#include "harness/data/npy.hpp"
#include "testing.hpp"

namespace mmagen::testing {
namespace {

using namespace std::string_literals;

std::string npy(std::string_view type, std::string_view shape, const std::string& data,
                bool fortran = false, char version = 1) {
  const std::string header = formatted("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}\n",
                                       type, fortran ? "True" : "False", shape);
  std::string file = "\x93NUMPY";
  file += {version, 0, static_cast<char>(header.size()), 0};
  if (version > 1) file.append(2, 0);
  return file + header + data;
}

long double only_value(std::string_view type, const std::string& bytes) {
  return NpyArray(npy(type, "()", bytes)).at({});
}

TEST_CASE("npy: every real dtype is read in either byte order") {
  CHECK(only_value("'|b1'", "\x01") == 1);
  CHECK(only_value("'|i1'", "\xfe") == -2);
  CHECK(only_value("'|u1'", "\xfe") == 254);
  CHECK(only_value("'<i2'", "\x01\x80") == -32767);
  CHECK(only_value("'>i2'", "\x01\x80") == 384);
  CHECK(only_value("'>u4'", "\xff\0\0\x01"s) == 0xff000001);
  CHECK(only_value("'<i8'", "\0\0\0\0\0\0\0\x80"s) == -0x1p63L);
  CHECK(only_value("'<u8'", std::string(8, '\xff')) == 0x1p64L - 1);
  CHECK(only_value("'<f2'", "\0\xc1"s) == -2.5);
  CHECK(only_value("'>f4'", "\x3f\xc0\0\0"s) == 1.5);
  CHECK(only_value("'>f8'", "\xbf\xe0\0\0\0\0\0\0"s) == -0.5);
  const long double fine = 1 + 0x1p-60L;
  std::string bytes(sizeof fine, 0);
  std::memcpy(bytes.data(), &fine, sizeof fine);
  CHECK(only_value(formatted("'<f{}'", sizeof fine), bytes) == fine);
}

TEST_CASE("npy: both orders are read in every version") {
  const std::array<std::int64_t, 3> index{1, 0, 2};
  const std::string counting = "\0\1\2\3\4\5\6\7\10\11\12\13"s;
  for (const char version : {'\1', '\2', '\3'}) {
    CHECK(NpyArray(npy("'|u1'", "(2, 2, 3)", counting, false, version)).at(index) == 8);
    CHECK(NpyArray(npy("'|u1'", "(2, 2, 3)", counting, true, version)).at(index) == 9);
  }
}

TEST_CASE("npy: a file that is no array of numbers is refused with its cause") {
  const std::string good = npy("'<i2'", "(2,)", "abcd");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "empty"},
      {"1, 2\n", "not a .npy"},
      {"PK\3\4", ".npz"},
      {"\x80\4", "pickle"},
      {good + good, "more than one array"},
      {npy("'<i2'", "(2,)", "abcd", false, 4), "version is 4"},
      {npy("'|O'", "(2,)", "\x80"), "pickled"},
      {npy("'<c8'", "(2,)", ""), "complex"},
      {npy("[('x', '<f4')]", "(2,)", ""), "structured"},
      {npy("'<V2'", "(2,)", "abcd"), "ml_dtypes"},
      {npy("'<M8[s]'", "(2,)", ""), "'<M8[s]'"},
      {npy("'<i3'", "(1,)", "abc"), "'<i3'"},
      {npy("'<i2'", "(-2,)", ""), "no valid shape"},
      {npy("'<i2'", "(4294967296, 4294967296)", ""), "over the limit of 8 GiB"}};
  for (const auto& each : cases) {
    const auto [status, message] = failure_of([&] { std::ignore = NpyArray(each.first); });
    INFO(message);
    CHECK(status == Exit::refused);
    CHECK(has(message, each.second));
  }
  for (std::size_t size = 1; size < good.size(); ++size)
    CHECK(
        has(failure_of([&] { std::ignore = NpyArray(good.substr(0, size)); }).second, "truncated"));
}

TEST_CASE("npy: a matrix is written as NumPy writes it") {
  Matrix matrix(Element::bf16, 2, 2, Order::col);
  matrix.set(0, 1, -2);
  std::string expected =
      "\x93NUMPY\1\0v\0{'descr': '<f4', 'fortran_order': False, 'shape': (2, 2), }"s;
  expected.resize(127, ' ');
  CHECK(npy_of({matrix}) == expected + "\n\0\0\0\0\0\0\0\xc0\0\0\0\0\0\0\0\0"s);
}

}  // namespace
}  // namespace mmagen::testing
