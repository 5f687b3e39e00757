// Environment variables. One that is unset or blank has its default. A value that cannot be
// understood throws `error`, which names the variable.
#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <string_view>

namespace ndcuda::detail {

/// 1, true, yes or on; 0, false, no or off, which is the default.
bool switch_setting(const char* name);

/// The place of the value among lower-case `words`. The first is the default.
std::size_t word_setting(const char* name, std::initializer_list<std::string_view> words);

/// A number of bytes, with an optional K, M, G or T, which are powers of 1024.
std::uintmax_t size_setting(const char* name, std::uintmax_t otherwise);

/// Empty by default. A leading `~/` is the home folder, since only shells expand it.
std::filesystem::path folder_setting(const char* name);

}  // namespace ndcuda::detail
