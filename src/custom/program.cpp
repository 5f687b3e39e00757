// Loads programs, and reads and writes their variables.
#include "custom/program.hpp"

#include <elf.h>

#include <cstring>
#include <utility>

#include "base/text.hpp"
#include "cuda/current.hpp"
#include "cuda/device.hpp"
#include "io/files.hpp"
#include "named/writes.hpp"
#include "ndcuda/adapt.hpp"
#include "profile/trace.hpp"

namespace ndcuda {
namespace detail {
namespace {

/// CUDA takes an image without its size, and would read past the end of a truncated one.
bool is_whole_binary(const std::string& image) {
  const auto fits = [&](u64 offset, u64 bytes) {
    return offset <= image.size() && bytes <= image.size() - offset;
  };
  const auto read = [&](auto& header) {
    if (fits(0, sizeof header)) std::memcpy(&header, image.data(), sizeof header);
    return fits(0, sizeof header);
  };
  if (image.starts_with(ELFMAG)) {
    Elf64_Ehdr elf{};
    return read(elf) && fits(elf.e_shoff, u64{elf.e_shnum} * elf.e_shentsize) &&
           fits(elf.e_phoff, u64{elf.e_phnum} * elf.e_phentsize);
  }
  if (image.starts_with("\x50\xed\x55\xba")) {
    struct {
      u32 magic;
      u16 version;
      u16 header_bytes;
      u64 bytes;
    } fatbin{};
    return read(fatbin) && fits(fatbin.header_bytes, fatbin.bytes);
  }
  return image.find(".version") < image.find('\0');
}

/// The address of a variable, once it is known to suit `value`.
void* address_of_variable(program_state& code, const std::string& name, const symbol_value& value,
                          use what) {
  const char* const operation = what == use::write ? "write_symbol" : "read_symbol";
  const auto check_size = [&](std::size_t room) {
    if (value.may_be_short ? value.bytes <= room : value.bytes == room) return;
    throw shape_error(
        text(operation, " ", name, ": it has ", room, " bytes, but the value has ", value.bytes));
  };
  const std::optional<declaration> found = code.find_variable(operation, name);
  if (found) {
    if (what == use::write && found->numbers.at(3) != 0) {
      throw compile_error(text(operation, " ", name,
                               ": it is const, so kernels may have its first value compiled in"));
    }
    // A struct's members are unknown, so only its size can be compared.
    const type_code actual = type_code::unpacked(found->numbers.at(1));
    const bool is_opaque = value.element.family == type_family::other ||
                           (value.may_fill_struct && actual.family == type_family::other);
    if (!is_opaque && !can_pass(value.element, actual)) {
      throw compile_error(
          text(operation, " ", name, ": it is ", found->type, ", not ", in_words(value.element)));
    }
    check_size(found->numbers.at(2));
  }
  void* address = nullptr;
  std::size_t room = 0;
  check_cuda(
      cudaLibraryGetGlobal(&address, &room, code.library(), (found ? found->symbol : name).c_str()),
      text(operation, " ", name).c_str());
  check_size(room);
  return address;
}

/// Copies between a variable and a packed device array.
void copy_variable(program_state& code, void* variable, const array_ref& packed, use of_array) {
  // Reading a variable counts as writing too, since launches that write it count only as reads.
  const storage_use uses[] = {use_of(packed, of_array), code.as_storage(use::write)};
  const std::size_t bytes = uses[0].range.end - uses[0].range.begin;
  const auto [to, from] =
      of_array == use::read ? std::pair(variable, packed.data) : std::pair(packed.data, variable);
  timeline& line = current_timeline(current_device());
  const trace_range traced("copy a symbol");
  if (of_array == use::write) before_writing(packed);
  submit(line, uses, [&] {
    check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, line.handle()),
               "copying a symbol");
  });
}

}  // namespace

program_state::program_state(std::string name, std::string image)
    : name_(std::move(name)), image_(std::move(image)) {}

cudaLibrary_t program_state::library() {
  const std::scoped_lock lock(mutex_);
  if (library_ != nullptr) return library_;
  const trace_range traced("load program", trace_range::kind::compilation);
  const int device = current_device();
  cudaLibrary_t loaded = nullptr;
  check_cuda(cudaLibraryLoadData(&loaded, image_.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0),
             ("loading " + name_).c_str());
  std::shared_ptr<CUlib_st> owner(
      loaded, [](cudaLibrary_t unused) { ignore_cuda_error(cudaLibraryUnload(unused)); });
  token_ = make_token(device, std::move(owner));
  return library_ = loaded;
}

}  // namespace detail

using namespace detail;

program::program(std::string source, program_options options)
    : state_(std::make_shared<program_state>(std::move(source), std::move(options))) {}

program::program(std::shared_ptr<program_state> state) noexcept : state_(std::move(state)) {}

program program::from_file(const std::filesystem::path& path, program_options options) {
  std::string source = read_text_file("program::from_file", path);
  const std::filesystem::path whole = std::filesystem::absolute(path);
  if (options.name.empty()) options.name = whole;
  options.include_paths.insert(options.include_paths.begin(), whole.parent_path());
  return program(std::move(source), std::move(options));
}

program program::from_binary(const std::filesystem::path& path) {
  std::string image = read_whole_file("program::from_binary", path);
  if (!is_whole_binary(image)) {
    throw file_error(
        text("program::from_binary: ", path, ": it is not PTX, or a whole cubin or fatbin"));
  }
  program result(std::make_shared<program_state>(path.string(), std::move(image)));
  result.state_->library();
  return result;
}

const std::string& program::log() const noexcept { return state_->log(); }

cudaLibrary_t program::native_handle() const { return state_->library(); }

void program::write_array(const std::string& name, const array_ref& packed,
                          type_code element) const {
  const std::size_t bytes = static_cast<std::size_t>(element_count(packed.shape)) * element.bytes;
  void* const variable = address_of_variable(*state_, name, {element, bytes, true}, use::write);
  if (bytes > 0) copy_variable(*state_, variable, packed, use::read);
}

void program::write_value(const std::string& name, const void* value,
                          const symbol_value& form) const {
  refuse_in_capture("write_symbol", "would upload a value, where only an array can be recorded");
  void* const variable = address_of_variable(*state_, name, form, use::write);
  if (form.bytes == 0) return;
  const auto staged = to_device(adapt<space::host>(static_cast<const u8*>(value), {form.bytes}));
  copy_variable(*state_, variable, access::ref(staged), use::read);
}

void program::read_value(const std::string& name, void* value, const symbol_value& form) const {
  refuse_in_capture("read_symbol");
  void* const variable = address_of_variable(*state_, name, form, use::read);
  const auto staged = device_ndarray<u8, 1>::from_shape({form.bytes});
  copy_variable(*state_, variable, access::ref(staged), use::write);
  copy(adapt<space::host>(static_cast<u8*>(value), {form.bytes}), staged);
}

}  // namespace ndcuda
