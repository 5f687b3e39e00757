// The arrays, views and textures that a capture has rebound, and what each held at first.
#pragma once

#include <cstddef>
#include <functional>
#include <unordered_map>
#include <vector>

#include "memory/storage.hpp"
#include "ndcuda/detail/binding.hpp"

namespace ndcuda::detail {

class rebinding_log {
 public:
  using storage_test = std::function<bool(const storage&)>;

  /// Called before a handle changes storage, and when it is destroyed.
  void note_rebinding(const binding& handle);
  void note_destruction(const storage_ptr* owner, const storage_test& is_earlier);

  /// The copies of this pointer that the log keeps.
  long copies_of(const storage_ptr& memory) const;

  /// Throws unless each handle whose first storage `matters` is bound as it was.
  void check(const storage_test& matters) const;

  /// Binds handles as they were, since the storage that they were given was never written.
  void undo() noexcept;

 private:
  struct first_binding {
    bool is_unchanged() const;

    binding handle;
    storage_ptr memory;
    int replacements;
    void* data;
    layout elements;
    std::vector<std::byte> rest;
  };

  std::unordered_map<const storage_ptr*, first_binding> live_;
  std::vector<first_binding> destroyed_elsewhere_;  // earlier arrays that ended on other storage
};

}  // namespace ndcuda::detail
