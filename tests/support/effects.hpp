// What a piece of code throws, and what it adds to the library's counters.
#pragma once

#include <exception>
#include <initializer_list>
#include <string_view>

#include "support/spaces.hpp"

inline testing::AssertionResult mentions(std::string_view text,
                                         std::initializer_list<std::string_view> words) {
  for (const std::string_view word : words) {
    if (text.find(word) == std::string_view::npos) {
      return testing::AssertionFailure() << '"' << text << "\" lacks \"" << word << '"';
    }
  }
  return testing::AssertionSuccess();
}

/// Whether `action` throws an `Error` whose message has all the words.
template <class Error, class Action>
testing::AssertionResult throws(const Action& action,
                                std::initializer_list<std::string_view> words = {}) {
  try {
    action();
  } catch (const Error& failure) {
    return mentions(failure.what(), words);
  }
  return testing::AssertionResult(false) << "nothing was thrown";
}

template <class Action>
nd::statistics cost_of(const Action& action) {
  const nd::statistics before = nd::stats();
  action();
  const nd::statistics after = nd::stats();
  return {.launches = after.launches - before.launches,
          .compilations = after.compilations - before.compilations,
          .cache_hits = after.cache_hits - before.cache_hits,
          .disk_cache_hits = after.disk_cache_hits - before.disk_cache_hits,
          .temporaries = after.temporaries - before.temporaries,
          .bytes_in_use = after.bytes_in_use - before.bytes_in_use,
          .bytes_to_device = after.bytes_to_device - before.bytes_to_device,
          .bytes_to_host = after.bytes_to_host - before.bytes_to_host,
          .events = after.events - before.events};
}

/// Whether `action` is one kernel, or one pass on the CPU, with no temporary.
template <class Action>
testing::AssertionResult is_fused(const Action& action) {
  const nd::statistics cost = cost_of(action);
  if (cost.launches == 1 && cost.temporaries == 0) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << cost.launches << " launches and " << cost.temporaries << " temporaries";
}
