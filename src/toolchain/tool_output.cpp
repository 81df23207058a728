#include "toolchain/tool_output.hpp"

#include <set>

#include "toolchain/elf.hpp"

namespace mmagen {
namespace {

constexpr auto nowhere = std::string_view::npos;

bool fits(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
  return offset <= bytes.size() && size <= bytes.size() - offset;
}

/// None if they do not all lie in `bytes`.
template <class Record>
std::vector<Record> records_at(std::string_view bytes, std::uint64_t offset, std::uint64_t count) {
  if (count > bytes.size() || !fits(bytes, offset, count * sizeof(Record))) return {};
  return elf::records_in<Record>(bytes, offset, count);
}

bool has_all(const std::vector<std::string>& found, const KernelNames& wanted) {
  const std::set<std::string> known(found.begin(), found.end());
  return std::ranges::all_of(wanted, [&](const std::string& name) { return known.contains(name); });
}

bool is_text(std::string_view text) { return text.ends_with('\n') && text.find('\0') == nowhere; }

bool has_whole_segments(std::string_view bytes, const Elf64_Ehdr& header) {
  const auto segments = records_at<Elf64_Phdr>(bytes, header.e_phoff, header.e_phnum);
  return segments.size() == header.e_phnum &&
         std::ranges::all_of(segments, [&](const Elf64_Phdr& each) {
           return each.p_type != PT_NULL && fits(bytes, each.p_offset, each.p_filesz);
         });
}

std::vector<Elf64_Shdr> sections_of(std::string_view bytes, const Elf64_Ehdr& header) {
  const auto first = records_at<Elf64_Shdr>(bytes, header.e_shoff, 1);
  if (first.empty()) return {};
  // A count that the header has no room for is in the first section's size.
  return records_at<Elf64_Shdr>(bytes, header.e_shoff,
                                header.e_shnum != 0 ? header.e_shnum : first.front().sh_size);
}

}  // namespace

KernelNames kernels_in_ptx(std::string_view text) {
  constexpr std::string_view directive = ".entry ";
  KernelNames kernels;
  for (std::size_t at = text.find(directive); at != nowhere; at = text.find(directive, at)) {
    at += directive.size();
    kernels.emplace_back(text.substr(at, text.find_first_of("( \n", at) - at));
  }
  return kernels;
}

bool is_whole_ptx(std::string_view text, const KernelNames& kernels) {
  const std::size_t last_kernel = text.rfind(".entry ");
  return is_text(text) && text.find("\n.target sm_") != nowhere &&
         std::ranges::count(text, '{') == std::ranges::count(text, '}') &&
         (last_kernel == nowhere || text.find('}', last_kernel) != nowhere) &&
         has_all(kernels_in_ptx(text), kernels);
}

bool is_whole_amdgcn(std::string_view text) {
  return is_text(text) && text.find(".amdgcn_target") != nowhere &&
         text.find(".end_amdgpu_metadata") != nowhere;
}

bool is_whole_elf(std::string_view bytes, Vendor vendor, const KernelNames& kernels) {
  const auto headers = records_at<Elf64_Ehdr>(bytes, 0, 1);
  if (headers.empty() || !bytes.starts_with(ELFMAG)) return false;
  const Elf64_Ehdr& header = headers.front();
  if (header.e_machine != (vendor == Vendor::amd ? EM_AMDGPU : EM_CUDA)) return false;
  const std::vector<Elf64_Shdr> sections = sections_of(bytes, header);
  if (sections.empty() || sections.back().sh_type == SHT_NULL) return false;
  std::string names;
  for (const Elf64_Shdr& each : sections) {
    // NVIDIA's own types include some that take no room in the file.
    if (each.sh_type == SHT_NULL || each.sh_type == SHT_NOBITS || each.sh_type >= SHT_LOPROC)
      continue;
    if (!fits(bytes, each.sh_offset, each.sh_size)) return false;
    if (each.sh_type == SHT_STRTAB) names += bytes.substr(each.sh_offset, each.sh_size);
  }
  return has_whole_segments(bytes, header) && has_all(split(names, std::string(1, '\0')), kernels);
}

bool is_whole_fatbin(std::string_view bytes, std::size_t images) {
  // As fatbinary writes them. An image's header goes on beyond these fields.
  struct FileHeader {
    std::uint32_t magic;
    std::uint16_t version;
    std::uint16_t header_bytes;
    std::uint64_t content_bytes;
  };
  struct ImageHeader {
    std::uint32_t kind_and_version;
    std::uint32_t header_bytes;
    std::uint64_t content_bytes;
  };
  const auto file = records_at<FileHeader>(bytes, 0, 1);
  if (file.empty() || file.front().magic != 0xba55ed50) return false;
  std::uint64_t end = file.front().header_bytes;
  for (std::size_t i = 0; i < images; ++i) {
    const auto image = records_at<ImageHeader>(bytes, end, 1);
    if (image.empty() || image.front().content_bytes == 0) return false;
    end += image.front().header_bytes;
    if (!fits(bytes, end, image.front().content_bytes)) return false;
    end += image.front().content_bytes;
  }
  return end == bytes.size() && end == file.front().header_bytes + file.front().content_bytes;
}

}  // namespace mmagen
