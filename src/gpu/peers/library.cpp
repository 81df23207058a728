#include "gpu/peers/library.hpp"

#include "gpu/cuda/cublas.hpp"
#include "gpu/cuda/cusparselt.hpp"
#include "gpu/hip/hipblaslt.hpp"

namespace mmagen {

std::vector<PeerLibrary> peer_libraries(Vendor vendor) {
  if (vendor == Vendor::amd) return {hip::hipblaslt()};
  return {cuda::cublas(), cuda::cusparselt()};
}

}  // namespace mmagen
