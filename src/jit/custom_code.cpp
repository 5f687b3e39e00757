#include "jit/custom_code.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <mutex>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "jit/compiler.hpp"
#include "jit/disk_cache.hpp"
#include "ndcuda/detail/user_code.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

struct interned_operation {
  std::string name;
  custom_code code;
  folding loops{};
  operation descriptor{};
};

/// Removes blanks and then an identifier from the front of `rest`, and returns the identifier.
std::string_view take_identifier(std::string_view& rest) {
  rest.remove_prefix(std::min(rest.find_first_not_of(" \t"), rest.size()));
  const auto end = std::ranges::find_if(
      rest, [](unsigned char each) { return std::isalnum(each) == 0 && each != '_'; });
  const std::string_view word(rest.begin(), end);
  rest.remove_prefix(word.size());
  return word;
}

void check_function_name(std::string_view name) {
  if (!is_identifier(name)) {
    throw compile_error(text("function: \"", name, "\" is not an identifier. The first argument ",
                             "is the function's name, and the second is its source"));
  }
}

/// Undefines the source's macros, which would reach the rest of the kernel. Refuses an #include,
/// since the caches would miss a change to the file.
std::string undoing_directives(const function_source& function) {
  std::string undoing;
  std::string_view rest = function.text;
  for (int number = function.line; !rest.empty(); ++number) {
    std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (!take_identifier(line).empty() || !line.starts_with('#')) continue;
    line.remove_prefix(1);
    const std::string_view directive = take_identifier(line);
    if (directive == "define") undoing += text("#undef ", take_identifier(line), "\n");
    if (directive == "include") {
      throw compile_error(text("function ", function.name, ": line ", number,
                               " has an #include. Math functions and fixed-width integers need "
                               "none; put anything else in the source itself"));
    }
  }
  return undoing;
}

std::string line_directive(int line, std::string_view file) {
  std::string escaped;
  for (const char each : file) escaped += text(each == '"' || each == '\\' ? "\\" : "", each);
  return text("#line ", line, " \"", escaped, "\"\n");
}

std::string qualified_type(dtype type) {
  return text(type == dtype::boolean ? "" : "::ndcuda::detail::", type_name(type));
}

/// Puts `body` in a namespace named after it, so that equal names in two sources cannot clash, and
/// a kernel's source is the same in every process.
custom_code in_own_namespace(const std::string& body) {
  const std::string scope = text("ndcuda_custom_", std::hex, checksum(body));
  return {.symbol = text("::", scope, "::ndcuda_entry"),
          .source = text("#include \"kernels/user_code.cuh\"\nnamespace ", scope,
                         " {\nusing namespace ::ndcuda::detail::user_scope;\n", body, "}\n")};
}

/// Each once, and after what it needs.
std::vector<const operation*> custom_operations(const job& work) {
  std::vector<const operation*> found;
  for (const instruction& step : work.program) {
    if (step.op == nullptr || step.op->custom == nullptr) continue;
    for (const operation* each : {step.op->custom->combine, step.op}) {
      const auto has_same_code = [each](const operation* known) {
        return known->custom->source == each->custom->source;
      };
      if (each != nullptr && std::ranges::none_of(found, has_same_code)) found.push_back(each);
    }
  }
  return found;
}

}  // namespace

const operation& intern_operation(const std::string& name, const operation& model,
                                  custom_code code) {
  using key = std::tuple<std::string, std::string, int, std::uintptr_t, const operation*>;
  static auto* const mutex = new std::mutex;
  static auto* const all = new std::map<key, interned_operation>;
  const std::scoped_lock lock(*mutex);
  const auto [place, is_new] =
      all->try_emplace({code.symbol, code.source, model.arity,
                        reinterpret_cast<std::uintptr_t>(model.run_on_host), code.combine});
  auto& [own_name, own_code, loops, descriptor] = place->second;
  if (!is_new) return descriptor;
  own_name = name;
  own_code = std::move(code);
  descriptor = model;
  descriptor.name = own_name.c_str();
  descriptor.id = reinterpret_cast<std::uintptr_t>(&descriptor);
  descriptor.custom = &own_code;
  if (model.fold != nullptr) descriptor.fold = &(loops = *model.fold);
  return descriptor;
}

const operation& define_function(const function_source& function, dtype result,
                                 std::initializer_list<dtype> parameters, host_loop run_on_host) {
  check_function_name(function.name);
  std::string types;
  std::string declared;
  std::string passed;
  std::string readable;
  for (int i = 0; const dtype type : parameters) {
    const char* const comma = i == 0 ? "" : ", ";
    types += text(comma, qualified_type(type));
    declared += text(comma, qualified_type(type), " ndcuda_in", i);
    passed += text(comma, "ndcuda_in", i++);
    readable += text(comma, type);
  }
  const std::string returned = qualified_type(result);
  const std::string body = text(
      line_directive(function.line, function.file), function.text, "\n\n",
      undoing_directives(function), line_directive(1, text("the call of ", function.name)),  //
      "static_assert(decltype(::ndcuda::detail::signature<", returned, "(", types, ")>::fits(\n  ",
      function.name, "))::value,\n  \"the source must define ", function.name, " as ", result, "(",
      readable, ")\");\n", "struct ndcuda_entry { __forceinline__ ", returned, " operator()(",
      declared, ") const { return ", function.name, "(", passed, "); } };\n");
  operation model{};
  model.result = result;
  model.arity = static_cast<int>(parameters.size());
  model.run_on_host = run_on_host;
  return intern_operation(std::string(function.name), model, in_own_namespace(body));
}

const operation& define_fold(const operation& combine, const void* identity, host_loop lift,
                             const folding* loops) {
  const scalar_bits bits = scalar_node(combine.result, identity, {})->value;
  custom_code code = in_own_namespace(
      text("using ndcuda_entry = ::ndcuda::detail::user_fold<", qualified_type(combine.result),
           ", ", combine.custom->symbol, ", ", bits[0], "UL, ", bits[1], "UL>;\n"));
  code.combine = &combine;
  code.identity = bits;
  folding gpu_only{};
  gpu_only.state_size = size_of(combine.result);
  operation model{};
  model.result = combine.result;
  model.arity = 1;
  model.run_on_host = lift;
  model.fold = loops != nullptr ? loops : &gpu_only;
  return intern_operation(combine.name, model, std::move(code));
}

void write_custom_code(std::ostream& out, const job& work) {
  const std::vector<const operation*> all = custom_operations(work);
  for (const operation* each : all) out << each->custom->source;
  if (!all.empty()) out << line_directive(1, "the statement");
}

void check_custom_code(const job& work, int architecture) {
  for (const operation* each : custom_operations(work)) {
    if (each->fold != nullptr) continue;
    try {
      // A template's errors show only once it is called, which the entry does.
      compile(each->custom->source, architecture);
    } catch (const compile_error& failure) {
      const std::string_view message = failure.what();
      throw compile_error(text("function ", each->name, ": ",
                               message.substr(0, message.find("\nThe source was:"))));
    }
  }
}

}  // namespace ndcuda::detail
