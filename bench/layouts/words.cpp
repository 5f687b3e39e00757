#include "layouts/words.hpp"

#include <algorithm>
#include <charconv>

namespace bench::layouts {

word_list split(std::string_view text, char separator) {
  word_list parts(1);
  for (const char letter : text) {
    if (letter == separator) {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  return parts;
}

std::string joined(const word_list& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (&part != parts.data()) text += separator;
    text += part;
  }
  return text;
}

std::string joined(const number_list& numbers, std::string_view separator) {
  word_list parts;
  for (const std::int64_t number : numbers) parts.push_back(std::to_string(number));
  return joined(parts, separator);
}

std::int64_t to_number(std::string_view text) {
  std::int64_t number = 0;
  const auto [stop, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (problem != std::errc() || stop != text.data() + text.size()) {
    throw usage_error('"' + std::string(text) + "\" is not a 64-bit integer");
  }
  return number;
}

number_list to_numbers(std::string_view text, char separator) {
  number_list numbers;
  for (const std::string& part : split(text, separator)) numbers.push_back(to_number(part));
  return numbers;
}

word_list take_option(word_list& words, std::string_view option) {
  word_list values;
  for (auto found = std::ranges::find(words, option); found != words.end();
       found = std::ranges::find(words, option)) {
    if (found + 1 == words.end()) throw usage_error(std::string(option) + " needs a value");
    values.push_back(found[1]);
    words.erase(found, found + 2);
  }
  return values;
}

std::int64_t take_number(word_list& words, const std::string& option, std::int64_t least,
                         std::int64_t otherwise) {
  constexpr std::int64_t most = 1'000'000;
  const std::int64_t number = to_number(take_text(words, option, std::to_string(otherwise)));
  if (number >= least && number <= most) return number;
  throw usage_error(option + " must be from " + joined(number_list{least, most}, " to "));
}

std::string take_text(word_list& words, std::string_view option, std::string otherwise) {
  const word_list values = take_option(words, option);
  if (!values.empty()) otherwise = values.back();
  return otherwise;
}

void check_all_taken(const word_list& words) {
  if (!words.empty()) throw usage_error(words[0] + ": there is no such option");
}

}  // namespace bench::layouts
