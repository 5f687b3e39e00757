// Finds a program's kernels and variables, and compares their types with what the host declares.
#include <cxxabi.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <memory>
#include <sstream>
#include <string_view>

#include "base/text.hpp"
#include "cuda/device.hpp"
#include "custom/program.hpp"

namespace ndcuda::detail {
namespace {

/// The program's macros apply to a question, so it adds only reserved names.
std::string question_about(const std::string& name) {
  return text("&__ndcuda_answer<__ndcuda_facts<decltype(", name, ")>, decltype(", name, ")>");
}

/// `answer` demangles to "__ndcuda_answer<ndcuda::detail::numbers<1ul, 2ul>, TYPE>".
declaration read_answer(std::string symbol, const std::string& answer) {
  const std::string spelled = demangled(answer);
  const std::size_t open = spelled.find('<', spelled.find('<') + 1);
  const std::size_t close = spelled.find(">, ", open);
  if (close == std::string::npos) throw compile_error("program: cannot read the name " + spelled);
  declaration found = {std::move(symbol), spelled.substr(close + 3), {}};
  found.type.resize(found.type.find_last_not_of(' ', found.type.size() - 2) + 1);
  std::istringstream list(spelled.substr(open + 1, close - open - 1));
  for (std::string item; std::getline(list, item, ',');) found.numbers.push_back(std::stoul(item));
  return found;
}

/// "void ns::f<int>(float*)" gives "ns::f<int>".
std::string without_parameters(std::string spelled) {
  constexpr std::string_view unnamed = "(anonymous namespace)::";
  for (std::size_t at = 0; (at = spelled.find(unnamed, at)) != spelled.npos;) {
    spelled.erase(at, unnamed.size());
  }
  if (spelled.starts_with("void ")) spelled.erase(0, 5);
  return spelled.substr(0, spelled.find('('));
}

/// A symbol with internal linkage holds a tag that differs between compilations, and NVRTC 12.8
/// has no flag to fix it. This spelling has none.
std::string without_tags(const std::string& symbol) {
  std::string spelled = demangled(symbol);
  for (std::size_t at = 0; (at = spelled.find("_INTERNAL_", at)) != spelled.npos;) {
    spelled.erase(at, spelled.find("::", at) - at);
  }
  return spelled;
}

void check_parameter_count(const std::string& name, std::size_t declared, std::size_t actual,
                           const std::string& where) {
  if (declared == actual) return;
  throw compile_error(text("kernel ", name, ": the signature has ", declared,
                           " parameters, but the kernel has ", actual, " in ", where));
}

}  // namespace

std::string demangled(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;  // or "f" would be read as float
  const std::unique_ptr<char, decltype(&std::free)> spelled(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), &std::free);
  return spelled ? spelled.get() : symbol;
}

std::string symbol_in(std::string_view image, const std::string& symbol) {
  if (symbol.find("_GLOBAL__N_") == symbol.npos && symbol.find("_INTERNAL_") == symbol.npos) {
    return symbol;
  }
  const auto is_in_name = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '$';
  };
  const std::string wanted = without_tags(symbol);
  for (std::size_t at = image.find("_Z"); at != image.npos; at = image.find("_Z")) {
    image.remove_prefix(at);
    std::string candidate(image.begin(), std::ranges::find_if_not(image, is_in_name));
    if (without_tags(candidate) == wanted) return candidate;
    image.remove_prefix(candidate.size());
  }
  return symbol;
}

bool can_pass(type_code declared, type_code actual) {
  if (declared.how != actual.how || declared.rank != actual.rank) return false;
  if (declared.is_const && !actual.is_const) return false;
  if (actual.family == type_family::nothing) return true;  // void*
  if (declared.bytes != actual.bytes) return false;
  // CUDA has several complex types, such as float2 and cuda::std::complex.
  if (declared.family == type_family::complex && actual.family == type_family::other) return true;
  return declared.family == actual.family &&
         (declared.family != type_family::other || declared.alignment == actual.alignment);
}

std::string in_words(type_code code) {
  constexpr const char* names[] = {"void",    "bool",     "int",     "uint", "float",
                                   "float16", "bfloat16", "complex", ""};
  std::string words = names[static_cast<int>(code.family)];
  if (code.family == type_family::other) {
    words = text("a struct of ", code.bytes, " bytes aligned to ", code.alignment);
  } else if (code.family > type_family::boolean && !words.ends_with("16")) {
    words += text(8 * code.bytes);
  }
  if (code.is_const) words = "const " + words;
  if (code.how == passing::pointer) return "a pointer to " + words;
  if (code.how == passing::view) return text("a rank-", +code.rank, " kernel_view of ", words);
  return words;
}

program_state::program_state(std::string source, program_options options) {
  const std::vector<std::string> names = options.instantiate;
  name_ = build_.emplace(std::move(source), std::move(options)).name();
  std::vector<std::string> expressions;
  for (const std::string& name : names) {
    expressions.insert(expressions.end(), {name, question_about(name)});
  }
  compile_result result = build_->run(expressions, true);
  if (result.failure.empty() && result.image.empty()) result.failure = "its flags give no code";
  if (!result.failure.empty()) {
    throw compile_error(text("program: ", name_, ": ", result.failure, "\n", result.log));
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    declarations_[names[i]] = read_answer(result.symbols[2 * i], result.symbols[2 * i + 1]);
  }
  image_ = std::move(result.image);
  log_ = std::move(result.log);
}

compile_result program_state::ask(const char* operation, const std::string& name,
                                  const std::vector<std::string>& expressions) const {
  compile_result result = build_->run(expressions, false);
  if (result.failure.empty()) return result;
  throw compile_error(text(operation, " ", name, ": ", name_,
                           " has nothing by this name on the GPU, or more than one\n", result.log));
}

declaration program_state::declaration_of(const char* operation, const std::string& expression,
                                          const std::string& name) {
  const std::scoped_lock lock(mutex_);
  auto known = declarations_.find(expression);
  if (known == declarations_.end()) {
    const compile_result result = ask(operation, name, {expression, question_about(name)});
    declaration found = read_answer(symbol_in(image_, result.symbols[0]), result.symbols[1]);
    known = declarations_.emplace(expression, std::move(found)).first;
  }
  return known->second;
}

bool program_state::is_handle_at(const std::string& name, std::size_t index,
                                 const char* type) const {
  const std::string question =
      text("&__ndcuda_answer<__ndcuda_places<decltype(", name, "), ", type, ">, void>");
  return read_answer({}, ask("kernel", name, {question}).symbols[0]).numbers.at(index) != 0;
}

std::string program_state::find_kernel(const std::string& name,
                                       std::span<const declared_parameter> parameters) {
  if (!build_) return find_binary_kernel(name, parameters);
  const declaration found = declaration_of("kernel", name, name);
  const std::string where = text(name_, ", where it is ", found.type);
  if (found.numbers.at(0) == 0) {
    throw compile_error(text("kernel ", name, ": it is a variable in ", where));
  }
  check_parameter_count(name, parameters.size(), found.numbers.size() - 1, where);
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const declared_parameter& declared = parameters[i];
    const type_code actual = type_code::unpacked(found.numbers[i + 1]);
    const bool is_handle = declared.handle_type != nullptr;
    if (is_handle ? is_handle_at(name, i, declared.handle_type) : can_pass(declared.code, actual)) {
      continue;
    }
    throw compile_error(text("kernel ", name, ": parameter ", i + 1, " is ",
                             is_handle ? declared.handle_type : in_words(declared.code),
                             " in the signature, but ", in_words(actual), " in ", where));
  }
  // A cubin ends its names with a zero, and PTX follows them with the parameters.
  if (image_.find(found.symbol + '\0') == image_.npos &&
      image_.find(found.symbol + '(') == image_.npos) {
    throw compile_error(text("kernel ", name, ": ", name_,
                             " has no code for it; add it to program_options::instantiate"));
  }
  return found.symbol;
}

std::string program_state::find_binary_kernel(const std::string& name,
                                              std::span<const declared_parameter> parameters) {
  unsigned count = 0;
  check_cuda(cudaLibraryGetKernelCount(&count, library()), "listing a program's kernels");
  std::vector<cudaKernel_t> all(count);
  if (count > 0) {
    check_cuda(cudaLibraryEnumerateKernels(all.data(), count, library()),
               "listing a program's kernels");
  }
  std::vector<std::pair<cudaKernel_t, std::string>> matches;
  std::string listing;
  for (cudaKernel_t each : all) {
    const char* symbol = nullptr;
    check_cuda(cudaFuncGetName(&symbol, each), "listing a program's kernels");
    listing += text(" ", symbol);
    if (symbol == name || without_parameters(demangled(symbol)) == name) {
      matches.emplace_back(each, symbol);
    }
  }
  if (matches.size() != 1) {
    throw compile_error(text("kernel ", name, ": ", name_, " has ", matches.size(),
                             " kernels by this name; its symbols are:", listing));
  }

  // CUDA has no count of parameters, but refuses an index past the last.
  std::vector<std::size_t> sizes;
  for (std::size_t offset = 0, size = 0;; sizes.push_back(size)) {
    const cudaError_t status = cudaFuncGetParamInfo(matches[0].first, sizes.size(), &offset, &size);
    ignore_cuda_error(status);
    if (status == cudaErrorInvalidValue) break;
    check_cuda(status, "reading a kernel's parameters");
  }
  check_parameter_count(name, parameters.size(), sizes.size(), name_);
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] == parameters[i].bytes) continue;
    throw compile_error(text("kernel ", name, ": parameter ", i + 1, " has ", parameters[i].bytes,
                             " bytes in the signature, but ", sizes[i], " in ", name_));
  }
  return matches[0].second;
}

std::optional<declaration> program_state::find_variable(const char* operation,
                                                        const std::string& name) {
  if (!build_) return std::nullopt;
  declaration found = declaration_of(operation, "&" + name, name);
  if (found.numbers.at(0) != 0) {
    throw compile_error(text(operation, " ", name, ": it is a kernel, not a variable"));
  }
  return found;
}

}  // namespace ndcuda::detail
