// What a `program` holds: its code, what is known of its kernels' types, and the loaded library.
#pragma once

#include <cuda_runtime_api.h>

#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "custom/build.hpp"
#include "ndcuda/detail/kernel_arguments.hpp"
#include "ordering/submit.hpp"

namespace ndcuda::detail {

/// What NVRTC says of a kernel or variable. kernels/custom.cuh explains the numbers.
struct declaration {
  std::string symbol;
  std::string type;
  std::vector<u64> numbers;
};

/// Any thread may use it.
class program_state {
 public:
  program_state(std::string source, program_options options);

  /// From a binary.
  program_state(std::string name, std::string image);

  const std::string& log() const { return log_; }

  /// Checks a kernel's signature, and returns its symbol. For source, this needs no GPU.
  std::string find_kernel(const std::string& name, std::span<const declared_parameter> parameters);

  /// Nothing if the program is a binary, which has no types.
  std::optional<declaration> find_variable(const char* operation, const std::string& name);

  /// Loads it on first use.
  cudaLibrary_t library();

  /// A launch reads the program, and setting a variable writes it. That orders the two, and keeps
  /// the library loaded for queued work and graphs. Call `library` first.
  storage_use as_storage(use what) const { return {token_.get(), token_->range(), what}; }

 private:
  declaration declaration_of(const char* operation, const std::string& expression,
                             const std::string& name);
  compile_result ask(const char* operation, const std::string& name,
                     const std::vector<std::string>& expressions) const;
  bool is_handle_at(const std::string& name, std::size_t index, const char* type) const;
  std::string find_binary_kernel(const std::string& name,
                                 std::span<const declared_parameter> parameters);

  std::optional<source_build> build_;
  std::string name_;
  std::string image_;
  std::string log_;

  std::mutex mutex_;
  std::map<std::string, declaration> declarations_;
  cudaLibrary_t library_ = nullptr;
  storage_ptr token_;  // owns the library
};

/// Whether a kernel whose parameter is `actual` may be given a `declared`.
bool can_pass(type_code declared, type_code actual);

/// As in "a pointer to const float32".
std::string in_words(type_code code);

/// C++'s spelling of a symbol.
std::string demangled(const std::string& symbol);

/// What a cubin or PTX calls the thing that another compilation of its source called `symbol`.
std::string symbol_in(std::string_view image, const std::string& symbol);

}  // namespace ndcuda::detail
