#include "base/settings.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <iomanip>
#include <string>
#include <string_view>

#include "base/text.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

std::string_view trimmed(std::string_view value) {
  constexpr std::string_view blanks = " \t\r\n";
  value.remove_prefix(std::min(value.find_first_not_of(blanks), value.size()));
  return value.substr(0, value.find_last_not_of(blanks) + 1);
}

std::string_view setting(const char* name) {
  const char* const value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): we never set one
  return trimmed(value == nullptr ? "" : value);
}

std::string lower_case(std::string_view value) {
  std::string lowered(value);
  for (char& each : lowered) {
    if (each >= 'A' && each <= 'Z') each = static_cast<char>(each - 'A' + 'a');
  }
  return lowered;
}

[[noreturn]] void refuse_setting(const char* name, const char* wanted) {
  throw error(text(name, " is ", std::quoted(setting(name)), ", but must be ", wanted));
}

}  // namespace

bool switch_setting(const char* name) {
  const std::string value = lower_case(setting(name));
  if (value == "1" || value == "true" || value == "yes" || value == "on") return true;
  if (value.empty() || value == "0" || value == "false" || value == "no" || value == "off")
    return false;
  refuse_setting(name, "1, true, yes or on, or else 0, false, no or off");
}

std::size_t word_setting(const char* name, std::initializer_list<std::string_view> words) {
  const std::string value = lower_case(setting(name));
  const auto* const found = value.empty() ? words.begin() : std::ranges::find(words, value);
  if (found != words.end()) return static_cast<std::size_t>(found - words.begin());
  std::string wanted;
  for (const std::string_view word : words) wanted += text(wanted.empty() ? "" : " or ", word);
  refuse_setting(name, wanted.c_str());
}

std::uintmax_t size_setting(const char* name, std::uintmax_t otherwise) {
  const std::string_view value = setting(name);
  if (value.empty()) return otherwise;
  double number = -1;
  const char* const end = std::from_chars(value.data(), value.data() + value.size(), number).ptr;
  std::string unit = lower_case(trimmed({end, value.data() + value.size()}));
  const std::size_t prefix =
      unit.empty() ? std::string::npos : std::string_view("kmgt").find(unit[0]);
  if (prefix != std::string::npos) {
    number = std::ldexp(number, 10 * static_cast<int>(prefix + 1));
    unit.erase(0, unit.find('i') == 1 ? 2 : 1);
  }
  if (!(number >= 0 && number < 0x1p63) || !(unit.empty() || unit == "b")) {
    refuse_setting(name, "a number of bytes, such as 500000, 64M or 1.5GiB");
  }
  return static_cast<std::uintmax_t>(number);
}

std::filesystem::path folder_setting(const char* name) {
  const std::string_view value = setting(name);
  if (value != "~" && !value.starts_with("~/")) return value;
  if (setting("HOME").empty()) refuse_setting(name, "a whole path, since HOME is not set");
  return std::string(setting("HOME")).append(value.substr(1));
}

}  // namespace ndcuda::detail
