#include "jit/compiler.hpp"

#include <nvrtc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <string_view>
#include <vector>

#include "base/text.hpp"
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
  std::vector<std::string> options = base_options(architecture);
  // Without fused multiply-adds, each operation rounds as it does on the CPU.
  options.insert(options.end(), {"-std=c++17", "--minimal", "--fmad=false"});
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

std::vector<std::string> base_options(int architecture) {
  const int target = nearest_architecture(std::abs(architecture));
  std::vector<std::string> options = {
      text(target == architecture ? "-arch=sm_" : "-arch=compute_", target), "-default-device"};
  if (nvrtc_version() >= 1209) options.emplace_back("--no-cache");  // ours is the only cache
  return options;
}

compile_result run_compiler(const compile_request& request) {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const embedded_source& header : embedded_sources()) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  for (const auto& [name, contents] : request.headers) {
    names.push_back(name.c_str());
    texts.push_back(contents.c_str());
  }
  nvrtcProgram program = nullptr;
  check_nvrtc(nvrtcCreateProgram(&program, request.source.c_str(), request.name.c_str(),
                                 static_cast<int>(names.size()), texts.data(), names.data()),
              "nvrtcCreateProgram");
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&program,
                                                                            &nvrtcDestroyProgram);
  for (const std::string& expression : request.expressions) {
    check_nvrtc(nvrtcAddNameExpression(program, expression.c_str()), "nvrtcAddNameExpression");
  }

  std::vector<const char*> flags(request.options.size());
  std::ranges::transform(request.options, flags.begin(),
                         [](const std::string& option) { return option.c_str(); });
  const nvrtcResult status =
      nvrtcCompileProgram(program, static_cast<int>(flags.size()), flags.data());
  compile_result result;
  result.log = read_product(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog);
  std::erase(result.log, '\0');
  if (status != NVRTC_SUCCESS) {
    result.failure = nvrtcGetErrorString(status);
    return result;
  }
  result.image = read_product(program, nvrtcGetCUBINSize, nvrtcGetCUBIN);
  if (result.image.empty()) result.image = read_product(program, nvrtcGetPTXSize, nvrtcGetPTX);
  for (const std::string& expression : request.expressions) {
    const char* symbol = nullptr;
    check_nvrtc(nvrtcGetLoweredName(program, expression.c_str(), &symbol), "nvrtcGetLoweredName");
    result.symbols.emplace_back(symbol);
  }
  return result;
}

std::string compile(const std::string& source, int architecture) {
  compile_result result = run_compiler({source, "statement.cu", options_for(architecture)});
  if (!result.failure.empty()) {
    throw compile_error(
        text("compile: ", result.failure, "\n", result.log, "\nThe source was:\n", source));
  }
  return std::move(result.image);
}

std::string compiler_version() {
  return text("NVRTC ", nvrtc_version(), " headers ", embedded_sources_digest());
}

std::string compiler_identity(int architecture) {
  std::string identity = compiler_version();
  for (const std::string& option : options_for(architecture)) identity += " " + option;
  return identity + "\n";
}

}  // namespace ndcuda::detail
