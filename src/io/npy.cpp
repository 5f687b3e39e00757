// Moves elements between .npy files and arrays, one chunk at a time.
#include "ndcuda/npy.hpp"

#include <algorithm>
#include <functional>
#include <string>

#include "base/text.hpp"
#include "graph/node.hpp"
#include "io/files.hpp"
#include "io/npy_header.hpp"
#include "memory/storage.hpp"
#include "named/resolved_statement.hpp"

namespace ndcuda {
namespace detail {
namespace {

// Large enough that the fixed cost of a transfer does not show.
constexpr std::int64_t chunk_bytes = std::int64_t{8} << 20;

std::span<std::byte> bytes_at(void* first, std::int64_t count, dtype type) {
  return {static_cast<std::byte*>(first), static_cast<std::size_t>(count * size_of(type))};
}

allocation host_buffer(std::int64_t count, dtype type) {
  return allocate(memory_kind::host, dense_layout({&count, 1}), type);
}

/// Makes the file's bytes valid elements on this machine.
void decode(std::span<std::byte> bytes, const npy_header& header) {
  if (header.type == dtype::boolean) {
    // NumPy reads any byte but 0 as true, where C++ allows only 1.
    for (std::byte& each : bytes) each = std::byte{each != std::byte{0}};
  } else if (header.is_byte_swapped) {
    const int width = size_of(header.type) / (header.type >= dtype::complex64 ? 2 : 1);
    for (auto part = bytes.begin(); part != bytes.end(); part += width) {
      std::reverse(part, part + width);
    }
  }
}

/// A file whose header is valid. Unless it is a pipe, its elements are known to be there too.
class npy_reader {
 public:
  template <class Input>
  explicit npy_reader(Input& input) : file_(input) {
    std::string start;
    file_.read_onto(start, npy_prefix_size);
    file_.read_onto(start, std::max(npy_header_size(start), start.size()) - start.size());
    header_ = parse_npy_header(start);
    if (const auto left = file_.bytes_left(); left && *left < claimed_bytes())
      throw_truncated(*left);
  }

  const npy_header& header() const { return header_; }
  order element_order() const {
    return header_.is_column_major ? order::column_major : order::row_major;
  }

  void read_next(void* elements, std::int64_t count) {
    const std::span<std::byte> bytes = bytes_at(elements, count, header_.type);
    const std::size_t filled = file_.read(bytes);
    bytes_read_ += static_cast<std::int64_t>(filled);
    if (filled < bytes.size()) throw_truncated(bytes_read_);
    decode(bytes, header_);
  }

 private:
  std::int64_t claimed_bytes() const {
    return element_count(header_.shape) * size_of(header_.type);
  }

  [[noreturn]] void throw_truncated(std::int64_t present) const {
    throw file_error(text("it is truncated: its header claims ", header_.type, " shape ",
                          int_span(header_.shape), ", which is ", claimed_bytes(), " bytes, but ",
                          present, " follow"));
  }

  input_file file_;
  npy_header header_;
  std::int64_t bytes_read_ = 0;  // of the elements
};

/// As near to `rank` as adding and dropping axes of extent 1 can bring the shape.
std::vector<std::int64_t> towards_rank(std::vector<std::int64_t> shape, std::size_t rank) {
  if (shape.size() < rank) shape.insert(shape.begin(), rank - shape.size(), 1);
  for (auto axis = shape.begin(); shape.size() > rank && axis != shape.end();) {
    axis = *axis == 1 ? shape.erase(axis) : axis + 1;
  }
  return shape;
}

/// The shape of the array to load. Throws if the file does not fit the request.
std::vector<std::int64_t> fitted_shape(const npy_header& header, const npy_request& request) {
  const std::size_t rank = request.rank == dynamic_rank ? header.shape.size() : request.rank;
  std::vector<std::int64_t> shape = towards_rank(header.shape, rank);
  const char* remedy = nullptr;
  if (shape.size() != rank) {
    remedy = "only axes of extent 1 can be dropped";
  } else if (request.conversion_from == nullptr) {
    if (header.type != request.type || shape != header.shape) remedy = "nd::convert may convert it";
  } else if (request.conversion_from(header.type) == nullptr) {
    remedy = "complex values do not convert to real ones";
  }
  if (remedy == nullptr) return shape;
  throw file_error(text("expected ", request.type, " of rank ", rank, ", but it holds ",
                        header.type, " of rank ", header.shape.size(), " and shape ",
                        int_span(header.shape), "; ", remedy));
}

/// `destination` is packed in the file's order, so both are read as one flat run.
void read_elements(npy_reader& reader, const array_ref& destination, const npy_request& request) {
  const dtype stored_type = reader.header().type;
  const host_loop conversion =
      stored_type == request.type ? nullptr : request.conversion_from(stored_type);
  const bool is_upload = runs_on_gpu(request.where);
  const std::int64_t total = element_count(destination.shape);
  const std::int64_t chunk =
      std::min(total, chunk_bytes / std::max(size_of(stored_type), size_of(request.type)));
  const allocation unconverted = host_buffer(conversion != nullptr ? chunk : 0, stored_type);
  const allocation staged = host_buffer(is_upload ? chunk : 0, request.type);

  for (std::int64_t first = 0; first < total; first += chunk) {
    const std::int64_t count = std::min(chunk, total - first);
    void* const place = static_cast<std::byte*>(destination.data) + first * size_of(request.type);
    void* const on_cpu = is_upload ? staged.data : place;
    reader.read_next(conversion != nullptr ? unconverted.data : on_cpu, count);
    if (conversion != nullptr) conversion(on_cpu, &unconverted.data, count);
    if (!is_upload) continue;
    const layout run = dense_layout({&count, 1});
    transfer({{destination.owner, place, request.type, run.extents(), run.steps()},
              array_node({&staged.owner, staged.data, request.type, run.extents(), run.steps()})},
             request.where, memory_kind::host);
  }
}

/// Computes an expression once, since a chunk at a time would repeat any work that chunks share.
node_ptr in_memory(const node_ptr& value, memory_kind where) {
  if (value->what == node::kind::array) return value;
  const layout packed = dense_layout(value->shape());
  const allocation block =
      allocate(runs_on_gpu(where) ? memory_kind::device : memory_kind::host, packed, value->type);
  const assignment statement = {
      {&block.owner, block.data, value->type, packed.extents(), packed.steps()}, value};
  execute({&statement, 1}, where);
  return array_node(statement.destination);
}

/// Calls `visit` with pieces of a non-empty layout, in row-major order, of at most `limit`
/// elements.
template <class Visit>
void for_each_piece(const layout& whole, std::int64_t limit, const Visit& visit) {
  const std::int64_t count = element_count(whole.extents());
  if (count <= limit) return visit(whole);
  int axis = 0;
  while (whole.shape[axis] == 1) ++axis;
  const std::int64_t extent = whole.shape[axis];
  const std::int64_t step = std::max<std::int64_t>(limit / (count / extent), 1);
  for (std::int64_t first = 0; first < extent; first += step) {
    layout piece = whole;
    piece.offset += first * whole.strides[axis];
    piece.shape[axis] = std::min(step, extent - first);
    for_each_piece(piece, limit, visit);
  }
}

using byte_sink = std::function<void(std::span<const std::byte>)>;

/// Appends the elements that `elements` picks from the memory of `array`, in row-major order.
void write_elements(const byte_sink& append, const node& array, const layout& elements,
                    memory_kind where) {
  const dtype type = array.type;
  const std::int64_t total = element_count(elements.extents());
  if (total == 0) return;
  const bool may_hold_any_byte = type == dtype::boolean && array.memory->is_exposed();
  if (!runs_on_gpu(where) && !may_hold_any_byte && is_contiguous(elements, order::row_major)) {
    void* const first = array.data + elements.offset * size_of(type);
    wait_for_cpu({&array.memory, first, type, elements.extents(), elements.steps()}, use::read);
    return append(bytes_at(first, total, type));
  }

  const std::int64_t chunk = std::min(total, chunk_bytes / size_of(type));
  const allocation staged = host_buffer(chunk, type);
  for_each_piece(elements, chunk, [&](const layout& piece) {
    const layout packed = dense_layout(piece.extents());
    const assignment fetch = {{&staged.owner, staged.data, type, packed.extents(), packed.steps()},
                              array_node({&array.memory, array.data + piece.offset * size_of(type),
                                          type, piece.extents(), piece.steps()})};
    transfer(fetch, memory_kind::host, where);
    append(bytes_at(staged.data, element_count(piece.extents()), type));
  });
}

node_ptr array_to_write(const npy_source& source) {
  node_ptr array = in_memory(source.value, source.where);
  check_has_storage("dump_npy", array->memory);
  note_use(*array);
  return array;
}

void write_whole(const byte_sink& append, const node& array, memory_kind where) {
  const layout& elements = array.elements;
  const npy_header header = {.type = array.type,
                             .is_column_major = !is_contiguous(elements, order::row_major) &&
                                                is_contiguous(elements, order::column_major),
                             .shape = {array.shape().begin(), array.shape().end()}};
  const std::string header_bytes = format_npy_header(header);
  append(std::as_bytes(std::span(header_bytes)));
  write_elements(append, array, header.is_column_major ? transposed(elements) : elements, where);
}

void read_whole(npy_reader&& reader, const npy_request& request) {
  const array_ref destination =
      request.allocate(fitted_shape(reader.header(), request), reader.element_order());
  read_elements(reader, destination, request);
}

}  // namespace

void read_npy(const std::filesystem::path& path, const npy_request& request) {
  naming_file("load_npy", path, [&] { read_whole(npy_reader(path), request); });
}

void read_npy(std::istream& bytes, const npy_request& request) {
  naming_file("load_npy", "the stream", [&] { read_whole(npy_reader(bytes), request); });
}

void write_npy(const std::filesystem::path& path, const npy_source& source) {
  const node_ptr array = array_to_write(source);
  naming_file("dump_npy", path, [&] {
    replacement_file file(path);
    write_whole([&](std::span<const std::byte> more) { file.append(more); }, *array, source.where);
    file.commit();
  });
}

std::string npy_bytes(const npy_source& source) {
  std::string bytes;
  const auto append = [&](std::span<const std::byte> more) {
    bytes.append(reinterpret_cast<const char*>(more.data()), more.size());
  };
  write_whole(append, *array_to_write(source), source.where);
  return bytes;
}

}  // namespace detail

npy_info inspect_npy(const std::filesystem::path& path) {
  return detail::naming_file("inspect_npy", path, [&] {
    const detail::npy_reader reader(path);
    return npy_info{reader.header().type, reader.header().shape, reader.element_order()};
  });
}

}  // namespace ndcuda
