// Linking LLD in would bring every back end of LLVM with it. One object needs little of a linker:
// addresses for its sections, distances between them, and the tables in which a loader finds
// kernels.
#include "toolchain/code_object.hpp"

#include "catalog/names/other_targets.hpp"
#include "support/arithmetic.hpp"
#include "toolchain/elf.hpp"

namespace mmagen {
namespace {

using namespace elf;

constexpr std::uint64_t page = 0x1000;
constexpr std::size_t dynamic_entries = 7;

/// The sections of a code object, by their numbers in it.
enum Part : std::uint8_t {
  null,
  note,
  dynsym,
  gnu_hash,
  hash,
  dynstr,
  rodata,
  text,
  dynamic,
  relro_padding,
  bss,
  symtab,
  shstrtab,
  strtab,
  part_count
};

struct Section {
  std::string_view name;
  Elf64_Shdr header{};
  std::string bytes;
};

std::array<Section, part_count> empty_sections() {
  const auto of = [](std::string_view name, Elf64_Word type, Elf64_Xword flags,
                     Elf64_Xword alignment, Elf64_Word link = 0, Elf64_Xword entry_bytes = 0) {
    const bool has_symbols = type == SHT_DYNSYM || type == SHT_SYMTAB;
    return Section{name,
                   {.sh_type = type,
                    .sh_flags = flags,
                    .sh_link = link,
                    .sh_info = has_symbols ? 1U : 0U,  // The first global one.
                    .sh_addralign = alignment,
                    .sh_entsize = entry_bytes}};
  };
  return {Section{},
          of(".note", SHT_NOTE, SHF_ALLOC, 4),
          of(".dynsym", SHT_DYNSYM, SHF_ALLOC, 8, dynstr, sizeof(Elf64_Sym)),
          of(".gnu.hash", SHT_GNU_HASH, SHF_ALLOC, 8, dynsym),
          of(".hash", SHT_HASH, SHF_ALLOC, 4, dynsym, 4),
          of(".dynstr", SHT_STRTAB, SHF_ALLOC, 1),
          of(".rodata", SHT_PROGBITS, SHF_ALLOC, 1),
          of(".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, 1),
          of(".dynamic", SHT_DYNAMIC, SHF_ALLOC | SHF_WRITE, 8, dynstr, sizeof(Elf64_Dyn)),
          of(".relro_padding", SHT_NOBITS, SHF_ALLOC | SHF_WRITE, 1),
          of(".bss", SHT_NOBITS, SHF_ALLOC | SHF_WRITE, 1),
          of(".symtab", SHT_SYMTAB, 0, 8, strtab, sizeof(Elf64_Sym)),
          of(".shstrtab", SHT_STRTAB, 0, 1),
          of(".strtab", SHT_STRTAB, 0, 1)};
}

/// Where an object's section goes; `null` if it is not loaded.
Part part_for(const Elf64_Shdr& section) {
  if ((section.sh_flags & SHF_ALLOC) == 0) return null;
  if (section.sh_type == SHT_NOTE) return note;
  if (section.sh_type == SHT_NOBITS) return bss;
  ensure((section.sh_flags & SHF_WRITE) == 0, "a kernel has initialised variables");
  return (section.sh_flags & SHF_EXECINSTR) != 0 ? text : rodata;
}

/// The bytes that a relocation writes, for a symbol `distance` away.
std::string relocated(std::uint64_t type, std::uint64_t distance) {
  constexpr std::uint64_t rel64 = 5;
  constexpr std::uint64_t rel32_low = 10;
  constexpr std::uint64_t rel32_high = 11;
  ensure(is_one_of(type, {rel64, rel32_low, rel32_high}), "a kernel has relocation {}", type);
  return bytes_of(std::vector{distance}).substr(type == rel32_high ? 4 : 0, type == rel64 ? 8 : 4);
}

class Linker {
 public:
  explicit Linker(std::string_view object)
      : object_(object),
        header_(records_in<Elf64_Ehdr>(object, 0, 1).front()),
        inputs_(records_in<Elf64_Shdr>(object, header_.e_shoff, header_.e_shnum)) {}

  std::string link() {
    gather_sections();
    choose_exports();
    name_sections();
    lay_out();
    relocate();
    fill_tables();
    return file();
  }

 private:
  template <class Record>
  [[nodiscard]] std::vector<Record> records(const Elf64_Shdr& section) const {
    return records_in<Record>(object_, section.sh_offset, section.sh_size / sizeof(Record));
  }
  [[nodiscard]] const Elf64_Shdr& at(Part part) const { return sections_.at(part).header; }
  [[nodiscard]] std::uint64_t address_of(std::size_t input) const {
    return at(part_for(inputs_.at(input))).sh_addr + offsets_.at(input);
  }

  void gather_sections() {
    for (const Elf64_Shdr& input : inputs_) {
      if (part_for(input) == null) {
        offsets_.push_back(0);
        continue;
      }
      Section& output = sections_.at(part_for(input));
      const std::uint64_t alignment = std::max<std::uint64_t>(input.sh_addralign, 1);
      output.header.sh_addralign = std::max(output.header.sh_addralign, alignment);
      offsets_.push_back(round_up(output.bytes.size(), alignment));
      output.bytes.resize(offsets_.back());
      if (input.sh_type != SHT_NOBITS)
        output.bytes += object_.substr(input.sh_offset, input.sh_size);
      output.bytes.resize(offsets_.back() + input.sh_size);
    }
  }

  /// Also gives every table its size.
  void choose_exports() {
    const auto table = std::ranges::find(inputs_, Elf64_Word{SHT_SYMTAB}, &Elf64_Shdr::sh_type);
    ensure(table != inputs_.end(), "an object file has no symbols");
    const std::string_view names = object_.substr(inputs_.at(table->sh_link).sh_offset);
    std::string& strings = sections_[dynstr].bytes;
    add_string(strings, "");
    symbols_ = records<Elf64_Sym>(*table);
    for (Elf64_Sym symbol : symbols_) {
      if (ELF64_ST_BIND(symbol.st_info) == STB_LOCAL) continue;
      const char* name = &names.at(symbol.st_name);
      ensure(symbol.st_shndx != SHN_UNDEF, "a kernel uses {}, which is not defined", name);
      if (ELF64_ST_VISIBILITY(symbol.st_other) == STV_HIDDEN) continue;
      symbol.st_name = add_string(strings, name);
      exports_.push_back(symbol);
    }
    const auto name_of = [&](const Elf64_Sym& each) { return &strings.at(each.st_name); };
    std::ranges::stable_sort(exports_, {}, [&](const Elf64_Sym& each) {
      return gnu_bucket(name_of(each), exports_.size());
    });
    sections_[gnu_hash].bytes = gnu_hash_table(texts(exports_, name_of));
    sections_[hash].bytes = hash_table(texts(exports_, name_of));
    sections_[strtab].bytes = strings;
    for (const Part part : {dynsym, symtab})
      sections_.at(part).bytes.resize((exports_.size() + 1) * sizeof(Elf64_Sym));
    sections_[dynamic].bytes.resize(dynamic_entries * sizeof(Elf64_Dyn));
  }

  void name_sections() {
    for (Section& section : sections_)
      section.header.sh_name = add_string(sections_[shstrtab].bytes, section.name);
  }

  /// Sections follow each other in the file. In memory, each segment has pages of its own.
  void lay_out() {
    std::uint64_t offset = sizeof(Elf64_Ehdr) + segments().size() * sizeof(Elf64_Phdr);
    std::uint64_t address = offset;
    for (std::size_t part = note; part < part_count; ++part) {
      auto& [name, header, bytes] = sections_.at(part);
      if (is_one_of<std::size_t>(part, {text, dynamic, bss}))
        address = round_up(address, page) + offset % page;
      if (part == relro_padding) bytes.resize(round_up(address, page) - address);
      header.sh_offset = round_up(offset, header.sh_addralign);
      address += header.sh_offset - offset;
      header.sh_addr = (header.sh_flags & SHF_ALLOC) != 0 ? address : 0;
      header.sh_size = bytes.size();
      address += header.sh_size;
      if (header.sh_type == SHT_NOBITS) bytes.clear();
      offset = header.sh_offset + bytes.size();
    }
    header_.e_shoff = round_up(offset, 8);
  }

  void relocate() {
    for (const Elf64_Shdr& table : inputs_) {
      if (table.sh_type != SHT_RELA) continue;
      const Part part = part_for(inputs_.at(table.sh_info));
      if (part == null) continue;
      for (const Elf64_Rela& each : records<Elf64_Rela>(table)) {
        const Elf64_Sym& symbol = symbols_.at(ELF64_R_SYM(each.r_info));
        const std::uint64_t from = address_of(table.sh_info) + each.r_offset;
        const std::uint64_t to = address_of(symbol.st_shndx) + symbol.st_value +
                                 static_cast<std::uint64_t>(each.r_addend);
        const std::string patch = relocated(ELF64_R_TYPE(each.r_info), to - from);
        sections_.at(part).bytes.replace(from - at(part).sh_addr, patch.size(), patch);
      }
    }
  }

  void fill_tables() {
    std::vector<Elf64_Sym> symbols(1);
    for (Elf64_Sym symbol : exports_) {
      symbol.st_value += address_of(symbol.st_shndx);
      symbol.st_shndx = part_for(inputs_.at(symbol.st_shndx));
      symbols.push_back(symbol);
    }
    sections_[dynsym].bytes = sections_[symtab].bytes = bytes_of(symbols);
    sections_[dynamic].bytes = bytes_of<Elf64_Dyn>({{DT_SYMTAB, {at(dynsym).sh_addr}},
                                                    {DT_SYMENT, {sizeof(Elf64_Sym)}},
                                                    {DT_STRTAB, {at(dynstr).sh_addr}},
                                                    {DT_STRSZ, {at(dynstr).sh_size}},
                                                    {DT_GNU_HASH, {at(gnu_hash).sh_addr}},
                                                    {DT_HASH, {at(hash).sh_addr}},
                                                    {DT_NULL, {0}}});
  }

  [[nodiscard]] std::vector<Elf64_Phdr> segments() const {
    const auto over = [&](Part first, Part last, Elf64_Word type, Elf64_Word flags,
                          Elf64_Xword alignment) {
      const Elf64_Shdr& begin = at(first);
      const Elf64_Shdr& end = at(last);
      const std::uint64_t stored = end.sh_type == SHT_NOBITS ? 0 : end.sh_size;
      return Elf64_Phdr{type,
                        flags,
                        begin.sh_offset,
                        begin.sh_addr,
                        begin.sh_addr,
                        end.sh_offset + stored - begin.sh_offset,
                        end.sh_addr + end.sh_size - begin.sh_addr,
                        alignment};
    };
    std::vector all{over(null, rodata, PT_LOAD, PF_R, page),
                    over(text, text, PT_LOAD, PF_R | PF_X, page),
                    over(dynamic, relro_padding, PT_LOAD, PF_R | PF_W, page)};
    if (std::ranges::count(inputs_, bss, part_for) != 0)
      all.push_back(over(bss, bss, PT_LOAD, PF_R | PF_W, page));
    all.insert(all.end(), {over(dynamic, dynamic, PT_DYNAMIC, PF_R | PF_W, 8),
                           over(dynamic, relro_padding, PT_GNU_RELRO, PF_R, 1),
                           over(null, null, PT_GNU_STACK, PF_R | PF_W, 0),
                           over(note, note, PT_NOTE, PF_R, 4)});
    constexpr std::uint64_t start = sizeof(Elf64_Ehdr);
    const std::uint64_t size = (all.size() + 1) * sizeof(Elf64_Phdr);
    all.insert(all.begin(), Elf64_Phdr{PT_PHDR, PF_R, start, start, start, size, size, 8});
    return all;
  }

  [[nodiscard]] std::string file() const {
    Elf64_Ehdr header = header_;
    header.e_type = ET_DYN;
    header.e_phoff = sizeof header;
    header.e_phentsize = sizeof(Elf64_Phdr);
    header.e_phnum = static_cast<Elf64_Half>(segments().size());
    header.e_shnum = part_count;
    header.e_shstrndx = shstrtab;
    std::string result = bytes_of(std::vector{header}) + bytes_of(segments());
    result.resize(header.e_shoff);
    for (const Section& section : sections_) {
      result.replace(section.header.sh_offset, section.bytes.size(), section.bytes);
      result += bytes_of(std::vector{section.header});
    }
    return result;
  }

  std::string_view object_;
  Elf64_Ehdr header_;
  std::vector<Elf64_Shdr> inputs_;
  std::vector<std::uint64_t> offsets_;  ///< Of each input, in its part.
  std::vector<Elf64_Sym> symbols_;
  std::vector<Elf64_Sym> exports_;  ///< With their names in .dynstr.
  std::array<Section, part_count> sections_ = empty_sections();
};

}  // namespace

int code_object_version(const Target& target) { return is_generic(target) ? 6 : 5; }

std::string link_hsaco(const std::string& object) { return Linker(object).link(); }

}  // namespace mmagen
