#include "ndcuda/detail/conventions.hpp"

namespace ndcuda::detail {

constinit std::atomic<bool> follows_xtensor = false;
constinit std::atomic<bool> port_saves_values = false;

}  // namespace ndcuda::detail
