// Users' functions, CUDA arrays and textures with types that cannot be right.
#include "ndcuda/function.hpp"
#include "ndcuda/texture.hpp"

namespace nd = ndcuda;

#if defined(CASE_standard_complex)  // expect: the GPU has no std::complex
NDCUDA_FUNCTION(float, part, (std::complex<float> z), { return z.real(); });
#endif

void misuse(const nd::function<float(float)>& f, const nd::texture<float, 2>& image,
            const nd::device_ndarray<float, 1>& x, const nd::host_ndarray<float, 1>& on_cpu) {
  nd::sample(image, f(x), 0);
#if defined(CASE_source_on_cpu)  // expect: CUDA source, which the CPU cannot run
  f(on_cpu);
#elif defined(CASE_argument_count)      // expect: one argument for each parameter
  f(x, x);
#elif defined(CASE_pointer_parameter)   // expect: must be element types, taken by value
  nd::function<float(const float*)> g("g");
#elif defined(CASE_double_texels)       // expect: texels must be integers of 8 to 32 bits
  nd::cuda_array<double, 2> texels;
#elif defined(CASE_three_channels)      // expect: pad three to four
  nd::cuda_array<float, 2, 3> texels;
#elif defined(CASE_other_read_type)     // expect: gives its texels' own type
  nd::texture<int, 1> line{nd::cuda_array(x)};
#elif defined(CASE_texture_of_vector)   // expect: a texture over an ndarray has two dimensions
  nd::texture line(x);
#elif defined(CASE_coordinate_count)    // expect: one coordinate for each dimension
  nd::sample(image, x);
#elif defined(CASE_coordinates_on_cpu)  // expect: do not mix
  nd::sample(image, on_cpu, 0);
#elif defined(CASE_read_only_copy)      // expect: the destination is read-only
  nd::copy(x, nd::cuda_array(x));
#endif
}
