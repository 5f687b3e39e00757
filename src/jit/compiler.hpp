// NVRTC. It needs no GPU.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace ndcuda::detail {

/// In place of an architecture, asks for its PTX, which any later GPU can run.
constexpr int as_ptx(int architecture) { return -architecture; }

/// The `extern "C"` function that every generated source defines.
inline constexpr const char* entry_name = "ndcuda_kernel";

/// One run of NVRTC. The library's own headers are always there to include.
struct compile_request {
  std::string source;
  std::string name;
  std::vector<std::string> options{};
  std::map<std::string, std::string> headers{};
  std::vector<std::string> expressions{};  ///< Kernels and variables to instantiate and name.
};

struct compile_result {
  std::string failure;  ///< Empty on success.
  std::string log;
  std::string image;
  std::vector<std::string> symbols;  ///< The mangled name of each expression.
};

compile_result run_compiler(const compile_request& request);

/// The options that every compilation takes. The first names the architecture.
std::vector<std::string> base_options(int architecture);

/// NVRTC's version, and a checksum of the library's headers.
std::string compiler_version();

/// Compiles a generated source. Returns a cubin, or PTX for an architecture that NVRTC does not
/// know. Throws `compile_error`.
std::string compile(const std::string& source, int architecture);

/// Everything but the source on which the result of `compile` depends.
std::string compiler_identity(int architecture);

}  // namespace ndcuda::detail
