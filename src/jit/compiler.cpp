#include "jit/compiler.hpp"

#include <nvrtc.h>

#include <algorithm>
#include <memory>
#include <string_view>
#include <vector>

#include "base/text.hpp"
#include "jit/disk_cache.hpp"
#include "jit/embedded_sources.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

void check_nvrtc(nvrtcResult status, const char* operation) {
  if (status != NVRTC_SUCCESS)
    throw compile_error(text(operation, ": ", nvrtcGetErrorString(status)));
}

/// Major times 100 plus minor.
int nvrtc_version() {
  int major = 0;
  int minor = 0;
  check_nvrtc(nvrtcVersion(&major, &minor), "nvrtcVersion");
  return 100 * major + minor;
}

/// The newest architecture that NVRTC knows and the GPU can run.
int nearest_architecture(int architecture) {
  int count = 0;
  check_nvrtc(nvrtcGetNumSupportedArchs(&count), "nvrtcGetNumSupportedArchs");
  std::vector<int> known(static_cast<std::size_t>(count));
  check_nvrtc(nvrtcGetSupportedArchs(known.data()), "nvrtcGetSupportedArchs");
  std::erase_if(known, [architecture](int each) { return each > architecture; });
  if (known.empty()) {
    throw compile_error(text("compile: this GPU (sm_", architecture, ") is too old for NVRTC ",
                             nvrtc_version() / 100, ".", nvrtc_version() % 100));
  }
  return std::ranges::max(known);
}

std::vector<std::string> options_for(int architecture) {
  const int target = nearest_architecture(architecture);
  std::vector<std::string> options = {
      text(target == architecture ? "-arch=sm_" : "-arch=compute_", target),
      "-std=c++17",
      "-default-device",
      "--minimal",
      "--fmad=false",  // each operation rounds as it does on the CPU, fused or not
  };
  if (nvrtc_version() >= 1209) options.emplace_back("--no-cache");  // ours is the only cache
  return options;
}

template <class GetSize, class Get>
std::string read_product(nvrtcProgram program, GetSize get_size, Get get) {
  std::size_t size = 0;
  check_nvrtc(get_size(program, &size), "reading NVRTC's output");
  std::string product(size, '\0');
  if (size > 0) check_nvrtc(get(program, product.data()), "reading NVRTC's output");
  return product;
}

}  // namespace

std::string compile(const std::string& source, int architecture) {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const embedded_source& header : embedded_sources()) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  nvrtcProgram program = nullptr;
  check_nvrtc(nvrtcCreateProgram(&program, source.c_str(), "statement.cu",
                                 static_cast<int>(names.size()), texts.data(), names.data()),
              "nvrtcCreateProgram");
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&program,
                                                                            &nvrtcDestroyProgram);

  const std::vector<std::string> options = options_for(architecture);
  std::vector<const char*> flags(options.size());
  std::ranges::transform(options, flags.begin(),
                         [](const std::string& option) { return option.c_str(); });
  const nvrtcResult status =
      nvrtcCompileProgram(program, static_cast<int>(flags.size()), flags.data());
  if (status != NVRTC_SUCCESS) {
    throw compile_error(
        text("compile: ", nvrtcGetErrorString(status), "\n",
             read_product(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog).c_str(),
             "\nThe source was:\n", source));
  }
  const std::string cubin = read_product(program, nvrtcGetCUBINSize, nvrtcGetCUBIN);
  return cubin.empty() ? read_product(program, nvrtcGetPTXSize, nvrtcGetPTX) : cubin;
}

std::string compiler_identity(int architecture) {
  static const std::uint64_t headers = [] {
    std::uint64_t hash = 0;
    for (const embedded_source& header : embedded_sources()) {
      hash = checksum(header.text, checksum(header.name, hash));
    }
    return hash;
  }();
  std::string identity = text("NVRTC ", nvrtc_version(), " headers ", headers);
  for (const std::string& option : options_for(architecture)) identity += " " + option;
  return identity + "\n";
}

}  // namespace ndcuda::detail
