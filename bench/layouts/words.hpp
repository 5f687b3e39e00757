// Reading command lines.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace bench::layouts {

using word_list = std::vector<std::string>;
using number_list = std::vector<std::int64_t>;

/// A mistake in the command line.
struct usage_error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Empty parts are kept.
word_list split(std::string_view text, char separator);
std::string joined(const word_list& parts, std::string_view separator);
std::string joined(const number_list& numbers, std::string_view separator);

/// These throw `usage_error` unless the whole text is what they read.
std::int64_t to_number(std::string_view text);
number_list to_numbers(std::string_view text, char separator);

/// Removes each `option VALUE` from the words, and returns the values.
word_list take_option(word_list& words, std::string_view option);

/// The same for an option's last value, which must be from `least` to a million.
std::int64_t take_number(word_list& words, const std::string& option, std::int64_t least,
                         std::int64_t otherwise);
std::string take_text(word_list& words, std::string_view option, std::string otherwise = "");

/// Throws unless every word has been taken.
void check_all_taken(const word_list& words);

}  // namespace bench::layouts
