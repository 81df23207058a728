#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Compilers read long strings far faster than lists of numbers. */
#pragma GCC diagnostic ignored "-Woverlength-strings"

enum { mmagen_most_devices = 64 };

/* Compiled kernels, for a range of NVIDIA's compute capabilities or one of AMD's GPUs. */
typedef struct mmagen_image {
  const void* bytes;
  int first_sm, last_sm;
  const char* gfx;
} mmagen_image;

typedef struct mmagen_kernel {
  const char* name;
  unsigned threads, shared_bytes;
  bool starts_early; /* Before the kernel ahead of it has ended, which it waits for itself. */
} mmagen_kernel;

typedef struct mmagen_driver {
  int (*current_device)(void); /* -1 if there is none. */
  int (*multiprocessors)(int device);
  bool (*suits)(const mmagen_image* image, int device);
  bool (*load)(const mmagen_image* image, int device, const mmagen_kernel* kernels, void** handles);
  bool (*launch)(void* handle, const mmagen_kernel* kernel, int ctas, void* stream,
                 void** arguments);
} mmagen_driver;

/* One spec on one target. */
typedef struct mmagen_code {
  const mmagen_driver* driver;
  const mmagen_image* images;   /* Best first, up to one without bytes. */
  const mmagen_kernel* kernels; /* Up to one without a name. */
  int kernel_count;
  void** handles;                   /* [device][kernel] */
  int answers[mmagen_most_devices]; /* 0 until asked; then 1 if it is loaded, else -1. */
  int multiprocessors[mmagen_most_devices];
} mmagen_code;

/* Sets a pointer to a function, which ISO C cannot cast from a void*. */
static bool mmagen_find(void* library, const char* name, void* function) {
  void* const address = library ? dlsym(library, name) : NULL;
  memcpy(function, &address, sizeof address);
  return address != NULL;
}

static void** mmagen_handles(const mmagen_code* code, int device) {
  return code->handles + device * code->kernel_count;
}

static bool mmagen_load(const mmagen_code* code, int device) {
  for (const mmagen_image* image = code->images; image->bytes; ++image) {
    if (code->driver->suits(image, device) &&
        code->driver->load(image, device, code->kernels, mmagen_handles(code, device)))
      return true;
  }
  return false;
}

/* The current device if it runs the code, else -1. The first call on a device loads it. */
static int mmagen_ready_device(mmagen_code* code) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  const int device = code->driver->current_device();
  if (device < 0 || device >= mmagen_most_devices) return -1;
  int* const answer = &code->answers[device];
  if (__atomic_load_n(answer, __ATOMIC_ACQUIRE) == 0) {
    pthread_mutex_lock(&mutex);
    if (*answer == 0) __atomic_store_n(answer, mmagen_load(code, device) ? 1 : -1, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&mutex);
  }
  return *answer > 0 ? device : -1;
}

static bool mmagen_prepare(mmagen_code* code) { return mmagen_ready_device(code) >= 0; }

static bool mmagen_enqueue(mmagen_code* code, int kernel, int ctas, void* stream,
                           void** arguments) {
  const int device = mmagen_ready_device(code);
  return device >= 0 && code->driver->launch(mmagen_handles(code, device)[kernel],
                                             &code->kernels[kernel], ctas, stream, arguments);
}
