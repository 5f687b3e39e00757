#include "io/npy_header.hpp"

#include <algorithm>
#include <charconv>

#include "base/text.hpp"
#include "exchange/type_codes.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

// A header without named fields needs a few hundred bytes.
constexpr std::size_t max_header_size = std::size_t{1} << 20;

/// A piece of the file that is safe to print.
std::string excerpt(std::string_view bytes) {
  std::string shown(bytes.substr(0, 24));
  std::ranges::replace_if(shown, [](char c) { return c < ' ' || c > '~'; }, '?');
  return shown;
}

void check_magic(std::string_view start) {
  if (start.empty()) throw file_error("it is empty");
  if (start.starts_with(magic) || magic.starts_with(start)) return;
  if (start.starts_with("PK\x03\x04") || start.starts_with("PK\x05\x06")) {
    throw file_error("it is an .npz or other zip archive: unzip it, and load one of its members");
  }
  if (start.size() > 1 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5) {
    throw file_error("it is a Python pickle: save the array with numpy.save");
  }
  throw file_error("it is not a .npy file: it does not start with \\x93NUMPY");
}

void check_present(std::string_view start, std::size_t size) {
  if (start.size() >= size) return;
  throw file_error(text("it is truncated: it ends in its header, after ", start.size(), " bytes"));
}

/// The size of the magic, the version and the length field.
std::size_t prefix_size(std::string_view start) {
  check_magic(start);
  check_present(start, 8);
  const int major = static_cast<unsigned char>(start[6]);
  const int minor = static_cast<unsigned char>(start[7]);
  if (major < 1 || major > 3 || minor != 0) {
    throw file_error(text("its format version is ", major, ".", minor, ", not 1.0, 2.0 or 3.0"));
  }
  return major == 1 ? 10 : 12;
}

/// Reads the few kinds of Python literal that a header holds.
class literal_reader {
 public:
  explicit literal_reader(std::string_view source) : rest_(source) {}

  bool accept(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(text("'", token, "'"));
  }

  void expect_end() {
    skip_spaces();
    if (!rest_.empty()) fail("nothing more");
  }

  /// Calls `read_item` for each item of a comma-separated list that ends with `closer`.
  template <class ReadItem>
  void read_items(std::string_view closer, const ReadItem& read_item) {
    while (!accept(closer)) {
      read_item();
      if (!accept(",")) return expect(closer);
    }
  }

  std::string_view read_string() {
    accept("u");  // Python 2's unicode literals
    const bool is_single = accept("'");
    if (!is_single && !accept("\"")) fail("a string");
    const std::size_t length = rest_.find(is_single ? '\'' : '"');
    if (length == std::string_view::npos) fail("the end of a string");
    const std::string_view value = rest_.substr(0, length);
    rest_.remove_prefix(length + 1);
    return value;
  }

  bool read_bool() {
    if (accept("True")) return true;
    if (!accept("False")) fail("True or False");
    return false;
  }

  std::int64_t read_extent() {
    skip_spaces();
    std::int64_t value = 0;
    const auto [end, problem] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (problem != std::errc() || value < 0) fail("an extent from 0 to 2^63 - 1");
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    accept("L");  // Python 2's long integers
    return value;
  }

 private:
  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  [[noreturn]] void fail(std::string_view expected) const {
    throw file_error(
        text("its header is malformed: expected ", expected, " at \"", excerpt(rest_), "\""));
  }

  std::string_view rest_;
};

void read_type(literal_reader& reader, npy_header& header) {
  if (reader.accept("[") || reader.accept("(")) {
    throw file_error("it holds a structured array: save each field by itself");
  }
  const std::string_view code = reader.read_string();
  if (code.starts_with("|O") || code.starts_with('O')) {
    throw file_error("it holds Python objects, which are stored as a pickle");
  }
  const std::optional<numpy_type> found = from_numpy_code(code);
  if (!found) {
    throw file_error(text("its type '", excerpt(code), "' is not bool, an integer, float16, ",
                          "float32, float64, complex64 or complex128"));
  }
  header.type = found->type;
  header.is_byte_swapped = found->is_byte_swapped;
}

void read_shape(literal_reader& reader, npy_header& header) {
  reader.expect("(");
  reader.read_items(")", [&] {
    if (header.shape.size() == max_rank) {
      throw file_error(text("its shape has more than ", max_rank, " axes"));
    }
    header.shape.push_back(reader.read_extent());
  });
}

void check_countable(const npy_header& header) {
  std::int64_t bytes = size_of(header.type);
  for (const std::int64_t extent : header.shape) {
    if (__builtin_mul_overflow(bytes, std::max<std::int64_t>(extent, 1), &bytes)) {
      throw file_error(text("its header claims ", header.type, " shape ", int_span(header.shape),
                            ", which is more than any file holds"));
    }
  }
}

}  // namespace

std::size_t npy_header_size(std::string_view start) {
  const std::size_t prefix = prefix_size(start);
  check_present(start, prefix);
  std::size_t length = 0;
  for (std::size_t i = prefix; i-- > 8;)
    length = length << 8 | static_cast<unsigned char>(start[i]);
  if (length > max_header_size) {
    throw file_error(
        text("its header claims to be ", length, " bytes long; the limit is ", max_header_size));
  }
  return prefix + length;
}

npy_header parse_npy_header(std::string_view start) {
  const std::size_t size = npy_header_size(start);
  check_present(start, size);
  literal_reader reader(start.substr(0, size).substr(prefix_size(start)));

  npy_header header;
  std::vector<std::string_view> missing = {"descr", "fortran_order", "shape"};
  reader.expect("{");
  reader.read_items("}", [&] {
    const std::string_view key = reader.read_string();
    if (std::erase(missing, key) == 0) {
      throw file_error(text("its header has the unknown or repeated key '", excerpt(key), "'"));
    }
    reader.expect(":");
    if (key == "descr") {
      read_type(reader, header);
    } else if (key == "shape") {
      read_shape(reader, header);
    } else {
      header.is_column_major = reader.read_bool();
    }
  });
  reader.expect_end();
  if (!missing.empty()) throw file_error(text("its header lacks the key '", missing.front(), "'"));
  check_countable(header);
  return header;
}

std::string format_npy_header(const npy_header& header) {
  std::string body = text("{'descr': '", numpy_code(header.type),
                          "', 'fortran_order': ", header.is_column_major ? "True" : "False",
                          ", 'shape': ", int_span(header.shape), ", }");
  if (!header.shape.empty()) {
    // NumPy leaves room for the slowest extent to grow, so that tools can append in place.
    constexpr std::size_t growth_digits = 21;
    const std::int64_t slowest = header.is_column_major ? header.shape.back() : header.shape[0];
    body.append(growth_digits - text(slowest).size(), ' ');
  }
  constexpr std::size_t alignment = 64;
  constexpr std::size_t prefix = 10;
  body.append(alignment - (prefix + body.size() + 1) % alignment, ' ');
  body += '\n';
  return text(magic, '\1', '\0', static_cast<char>(body.size() % 256),
              static_cast<char>(body.size() / 256), body);
}

}  // namespace ndcuda::detail
