// A file is a magic string, a version, the length of a header, the header as a Python dictionary
// with the keys descr, fortran_order and shape, and then the data.
#include "harness/data/npy.hpp"

#include <bit>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "support/arithmetic.hpp"
#include "support/error.hpp"
#include "support/system/files.hpp"

namespace mmagen {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t length_start = magic.size() + 2;

template <class T>
T read_as(const char* bytes) {
  T value{};
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <class T>
void append(std::string& file, T value) {
  const auto bytes = std::bit_cast<std::array<char, sizeof value>>(value);
  file.append(bytes.data(), bytes.size());
}

void require_magic(std::string_view file) {
  if (file.empty()) fail(Exit::refused, "the file is empty");
  if (file.starts_with("PK"))
    fail(Exit::refused, "it is a zip archive, such as .npz; save one array with numpy.save");
  if (file.starts_with('\x80'))
    fail(Exit::refused, "it is a pickle; save an array of numbers with numpy.save");
  if (!magic.starts_with(file.substr(0, magic.size())))
    fail(Exit::refused, "it is not a .npy file");
}

std::string_view header_of(std::string_view file) {
  require_magic(file);
  const auto require_bytes = [&](std::size_t bytes) {
    if (file.size() < bytes) fail(Exit::refused, "it is truncated within its header");
  };
  require_bytes(length_start + 4);
  const int major = static_cast<std::uint8_t>(file[magic.size()]);
  if (major < 1 || major > 3)
    fail(Exit::refused, "its format version is {}, and mmagen reads 1 to 3", major);
  const std::size_t start = length_start + (major == 1 ? 2 : 4);
  const std::size_t length = major == 1 ? read_as<std::uint16_t>(&file[length_start])
                                        : read_as<std::uint32_t>(&file[length_start]);
  constexpr std::size_t longest = 10'000;  // As in numpy.load.
  static_assert(longest < input_start_bytes / 2);
  if (length > longest)
    fail(Exit::refused, "its header has {} bytes, over the limit of {}", length, longest);
  require_bytes(start + length);
  return file.substr(start, length);
}

/// The first group of `pattern`, as the value of `key`.
std::string value_of(std::string_view header, std::string_view key, std::string_view pattern) {
  const auto found =
      find_match(header, formatted("['\"]{}['\"][[:space:]]*:[[:space:]]*{}", key, pattern));
  if (!found) fail(Exit::refused, "its header has no valid {}", key);
  return found->at(1);
}

void require_numbers(char kind) {
  if (kind == 'O') fail(Exit::refused, "it holds pickled Python objects, not numbers");
  if (kind == 'c') fail(Exit::refused, "it holds complex numbers; mmagen takes real ones");
  if (kind == 'S' || kind == 'U') fail(Exit::refused, "it holds strings, not numbers");
  if (kind == 'V') {
    fail(Exit::refused,
         "it holds raw bytes, as NumPy saves ml_dtypes' types; convert it with astype('float32')");
  }
}

bool has_size(char kind, std::size_t bytes) {
  if (kind == 'b') return bytes == 1;
  if (kind == 'f') return is_one_of<std::size_t>(bytes, {2, 4, 8, sizeof(long double)});
  return (kind == 'i' || kind == 'u') && is_one_of<std::size_t>(bytes, {1, 2, 4, 8});
}

long double float_at(const char* item, std::size_t bytes) {
  switch (bytes) {
    case 2: return decode(Element::f16, read_as<std::uint16_t>(item));
    case 4: return read_as<float>(item);
    case 8: return read_as<double>(item);
    default: return read_as<long double>(item);
  }
}

std::string header_for(std::string_view type, const ArrayShape& shape) {
  std::string header = formatted("{{'descr': '{}', 'fortran_order': False, 'shape': {}, }}", type,
                                 shape_text(shape));
  constexpr std::size_t start = length_start + 2;
  constexpr std::size_t alignment = 64;
  header.resize(round_up(start + header.size() + 1, alignment) - start, ' ');
  header.back() = '\n';
  std::string file(magic);
  file += {1, 0};
  append(file, static_cast<std::uint16_t>(header.size()));
  return file + header;
}

template <class T>
std::string file_of(std::string_view type, const std::vector<Matrix>& matrices,
                    bool always_leading) {
  ArrayShape shape{matrices.front().rows(), matrices.front().cols()};
  if (always_leading || matrices.size() > 1) shape.insert(shape.begin(), std::ssize(matrices));
  std::string file = header_for(type, shape);
  for (const Matrix& matrix : matrices) {
    for (std::int64_t row = 0; row < matrix.rows(); ++row) {
      for (std::int64_t col = 0; col < matrix.cols(); ++col)
        append(file, static_cast<T>(matrix.at(row, col)));
    }
  }
  return file;
}

}  // namespace

std::string shape_text(const ArrayShape& shape) {
  return formatted("({}{})", join(texts(shape), ", "), shape.size() == 1 ? "," : "");
}

NpyHeader::NpyHeader(std::string_view file) {
  const std::string_view header = header_of(file);
  data_start = static_cast<std::size_t>(header.data() - file.data()) + header.size();
  read_type(header);
  read_shape(header);
}

void NpyHeader::read_type(std::string_view header) {
  const std::string quoted = value_of(header, "descr", R"((\[|'[^']*'|"[^"]*"))");
  if (quoted == "[") fail(Exit::refused, "it is a structured array; save one of its fields");
  const auto parts = find_match(quoted, "^.([<>|=]?)([A-Za-z])([0-9]{0,9}).$");
  if (parts) {
    swapped = parts->at(1) == ">";
    kind = parts->at(2).front();
    item_bytes = static_cast<std::size_t>(parse_integer(parts->at(3)).value_or(0));
  }
  require_numbers(kind);
  if (!has_size(kind, item_bytes))
    fail(Exit::refused, "its dtype, {}, is none of NumPy's real or integer types", excerpt(quoted));
}

void NpyHeader::read_shape(std::string_view header) {
  // Python 2 wrote an L after a size.
  for (const std::string& word : split(value_of(header, "shape", R"(\(([0-9L, ]*)\))"), "L, ")) {
    const auto size = parse_integer(word);
    if (!size) fail(Exit::refused, "its header has no valid shape");
    shape.push_back(*size);
  }
  const bool fortran = value_of(header, "fortran_order", "(True|False)") == "True";
  strides.resize(shape.size());
  data_bytes = item_bytes;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    const std::size_t axis = fortran ? i : shape.size() - 1 - i;
    strides[axis] = data_bytes;
    if (__builtin_mul_overflow(data_bytes, shape[axis], &data_bytes) ||
        data_bytes > max_npy_bytes) {
      fail(Exit::refused, "its shape, {}, is over the limit of {} GiB", excerpt(shape_text(shape)),
           max_npy_bytes >> 30);
    }
  }
}

NpyArray::NpyArray(std::string file) : file_(std::move(file)), header_(file_) {
  const std::size_t found = file_.size() - header_.data_start;
  if (found != header_.data_bytes) {
    fail(Exit::refused, "it {}: the shape {} needs {} bytes of data, and it has {}",
         found < header_.data_bytes ? "is truncated" : "holds more than one array",
         excerpt(shape_text(shape())), header_.data_bytes, found);
  }
}

long double NpyArray::at(std::span<const std::int64_t> index) const {
  std::size_t offset = header_.data_start;
  for (std::size_t axis = 0; axis < index.size(); ++axis)
    offset += static_cast<std::size_t>(index[axis]) * header_.strides[axis];
  std::array<char, sizeof(long double)> item{};
  std::copy_n(&file_[offset], header_.item_bytes, item.begin());
  if (header_.swapped) std::ranges::reverse(std::span(item).first(header_.item_bytes));
  if (header_.kind == 'f') return float_at(item.data(), header_.item_bytes);
  const auto word = read_as<std::uint64_t>(item.data());
  if (header_.kind == 'b') return word == 0 ? 0 : 1;
  if (header_.kind == 'u') return static_cast<long double>(word);
  const std::size_t unused = 64 - 8 * header_.item_bytes;
  return static_cast<long double>(static_cast<std::int64_t>(word << unused) >> unused);
}

NpyArray read_npy(const std::string& path) {
  return NpyArray(read_input(path, max_npy_bytes,
                             [](std::string_view start) { std::ignore = NpyHeader(start); }));
}

std::optional<NpyHeader> peek_at_npy(const std::string& path) {
  std::error_code error;
  if (is_stream(path) || std::filesystem::file_size(path, error) > max_npy_bytes)
    return std::nullopt;
  std::ifstream file(path, std::ios::binary);
  std::string start(input_start_bytes, '\0');
  // A shorter file costs nothing to read whole.
  if (!file.read(start.data(), std::ssize(start))) return std::nullopt;
  return NpyHeader(start);
}

std::string npy_of(const std::vector<Matrix>& matrices, bool always_leading) {
  const Element type = matrices.front().type();
  if (type == Element::f64) return file_of<double>("<f8", matrices, always_leading);
  if (is_integer(type)) return file_of<std::int32_t>("<i4", matrices, always_leading);
  return file_of<float>("<f4", matrices, always_leading);
}

}  // namespace mmagen
