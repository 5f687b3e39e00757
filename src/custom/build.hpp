// Compiles a user's source through the disk cache. It needs no GPU.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "jit/compiler.hpp"
#include "ndcuda/program.hpp"

namespace ndcuda::detail {

/// What a source may include from disk, outside the CUDA toolkit.
struct included_files {
  std::string fingerprint;  ///< It changes when any of them changes, appears or goes.
  bool is_complete = true;  ///< Not so if a macro or a flag names a file.
};

included_files scan_includes(const std::string& source, const program_options& options);

class source_build {
 public:
  source_build(std::string source, program_options options);

  const std::string& name() const { return options_.name; }

  /// On failure the result says so. Throws if an included file has changed since construction,
  /// since the results of two calls would then not describe the same code.
  compile_result run(const std::vector<std::string>& expressions, bool needs_image) const;

 private:
  bool is_current() const;

  std::string source_;
  program_options options_;
  std::vector<std::string> flags_;
  included_files included_;
};

}  // namespace ndcuda::detail
