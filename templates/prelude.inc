#include <stdint.h>
#if defined(__CUDACC__)
#include <stdio.h>
#endif

#ifndef MMAGEN_PRELUDE_1
#define MMAGEN_PRELUDE_1

#if defined(__CUDACC__)
#define MMAGEN_DEVICE __device__ __forceinline__
#define MMAGEN_ANYWHERE __host__ __device__ __forceinline__
#elif defined(__HIP__)
#define MMAGEN_DEVICE __attribute__((device, always_inline)) inline
#define MMAGEN_ANYWHERE __attribute__((host, device, always_inline)) inline
#else
#define MMAGEN_DEVICE inline
#define MMAGEN_ANYWHERE inline
#endif

// clang has no macro for RDNA's wave size, but it has this builtin only in wave32.
#if defined(__AMDGCN__)
#if __has_builtin(__builtin_amdgcn_ballot_w32)
#define MMAGEN_WAVE 32
#else
#define MMAGEN_WAVE 64
#endif
#endif

namespace mmagen {

// A pointer to any type of T's size, so that callers keep their own half or fp8 types.
template <class T>
struct pointer {
  typedef T __attribute__((may_alias)) element;

  template <class U>
  MMAGEN_ANYWHERE pointer(U* to) : address(reinterpret_cast<T*>(to)) {
    static_assert(sizeof(U) == sizeof(T), "the pointer's type must have the element's size");
  }
  MMAGEN_ANYWHERE element& operator[](int64_t i) const { return address[i]; }
  MMAGEN_ANYWHERE pointer operator+(int64_t i) const { return address + i; }

  T* address;
};

// The same bits as another type, padded with zeros if that is wider.
template <class To, class From>
MMAGEN_DEVICE To bits_as(const From& from) {
  To to{};
  __builtin_memcpy(&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
  return to;
}

#if defined(__clang__)
template <class T, int count>
using vector = T __attribute__((ext_vector_type(count)));
#endif

// Stands in for an instruction that the GPU being compiled for does not have.
[[noreturn]] MMAGEN_DEVICE void unsupported([[maybe_unused]] const char* message) {
#if defined(__CUDA_ARCH__)
  printf("%s\n", message);
  __trap();
  __builtin_unreachable();
#else
  __builtin_trap();
#endif
}

}  // namespace mmagen
#endif  // MMAGEN_PRELUDE_1
