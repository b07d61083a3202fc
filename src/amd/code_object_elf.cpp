// A pipeline as the ELF file of PAL's ABI, laid out as RADV lays it out.
#include "amd/code_objects.hpp"
#include "amd/streams.hpp"
#include "util/file.hpp"

#include <elf.h>
#include <nlohmann/json.hpp>

namespace drvtrace::amd {
namespace {

constexpr uint8_t osabi_amdgpu_pal = 65;
constexpr uint32_t note_amdgpu_metadata = 32;
constexpr uint64_t code_alignment = 256;

constexpr const char *api_stage_names[] = {".vertex", ".hull",    ".domain", ".geometry",
                                           ".pixel",  ".compute", ".task",   ".mesh"};
constexpr const char *hw_stage_names[] = {".vs", ".ls", ".hs", ".es", ".gs", ".ps", ".cs"};

enum section {
   no_section,
   strtab,
   text,
   symtab,
   note,
   section_count,
};
constexpr const char *section_names[] = {"", ".strtab", ".text", ".symtab", ".note"};

std::string
entry_point(size_t hw_stage)
{
   return std::string("_amdgpu_") + (hw_stage_names[hw_stage] + 1) + "_main";
}

std::string
metadata(const code_object &code)
{
   using json = nlohmann::ordered_json;
   json shaders, hw_stages;
   for (const auto &[info, bytes] : code.shaders) {
      shaders[api_stage_names[info.api_stage]] = {
         {".api_shader_hash", {info.hash, 0}},
         {".hardware_mapping", json::array({hw_stage_names[info.hw_stage]})},
      };
      if (!bytes.empty()) {
         hw_stages[hw_stage_names[info.hw_stage]] = {
            {".entry_point", entry_point(info.hw_stage)},
            {".sgpr_count", info.sgpr_count},
            {".vgpr_count", info.vgpr_count},
            {".scratch_memory_size", info.scratch_size},
            {".wavefront_size", info.wave_size},
            {".lds_size", info.lds_size},
         };
      }
   }
   const json pipeline = {
      {".spill_threshold", 0xffff},
      {".user_data_limit", 32},
      {".shaders", shaders},
      {".hardware_stages", hw_stages},
      {".internal_pipeline_hash", {code.hash, code.hash}},
      {".api", "Vulkan"},
   };
   std::string packed;
   json::to_msgpack({{"amdpal.version", {2, 1}}, {"amdpal.pipelines", json::array({pipeline})}},
                    packed);
   packed.resize(align_up(packed.size(), 4));
   return packed;
}

} // namespace

std::string
code_object::to_elf(uint32_t elf_flags) const
{
   if (!elf.empty())
      return elf;

   Elf64_Shdr sections[section_count] = {
      {},
      {.sh_type = SHT_STRTAB},
      {.sh_type = SHT_PROGBITS,
       .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
       .sh_addralign = code_alignment},
      {.sh_type = SHT_SYMTAB,
       .sh_link = strtab,
       .sh_addralign = 8,
       .sh_entsize = sizeof(Elf64_Sym)},
      {.sh_type = SHT_NOTE, .sh_addralign = 4},
   };
   std::string contents[section_count];

   const auto add_string = [&](const std::string &string) {
      contents[strtab].append(string.c_str(), string.size() + 1);
      return Elf64_Word(contents[strtab].size() - string.size() - 1);
   };
   for (size_t i = 0; i < section_count; i++)
      sections[i].sh_name = add_string(section_names[i]);
   Elf64_Word symbol_names[std::size(hw_stage_names)];
   for (size_t i = 0; i < std::size(symbol_names); i++)
      symbol_names[i] = add_string(entry_point(i));

   // The viewer finds an instruction by its distance from the base, so the gaps stay.
   contents[symtab] = bytes_of(Elf64_Sym{});
   for (const auto &[info, bytes] : shaders) {
      if (bytes.empty())
         continue;
      const uint64_t offset = info.va - base_address;
      const size_t end = align_up(offset + bytes.size(), code_alignment);
      contents[text].resize(std::max(contents[text].size(), end));
      contents[text].replace(offset, bytes.size(), bytes);
      contents[symtab] += bytes_of(Elf64_Sym{.st_name = symbol_names[info.hw_stage],
                                             .st_info = STT_FUNC,
                                             .st_shndx = text,
                                             .st_value = offset,
                                             .st_size = bytes.size()});
   }

   constexpr char owner[8] = "AMDGPU";
   const std::string packed = metadata(*this);
   contents[note] =
      bytes_of(Elf64_Nhdr{sizeof("AMDGPU"), Elf64_Word(packed.size()), note_amdgpu_metadata});
   contents[note].append(bytes_of(owner)).append(packed);

   std::string file(sizeof(Elf64_Ehdr), 0);
   for (size_t i = strtab; i < section_count; i++) {
      sections[i].sh_offset = file.size();
      sections[i].sh_size = contents[i].size();
      file += contents[i];
   }
   const Elf64_Ehdr header = {
      .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT,
                  osabi_amdgpu_pal},
      .e_type = ET_REL,
      .e_machine = EM_AMDGPU,
      .e_version = EV_CURRENT,
      .e_shoff = file.size(),
      .e_flags = elf_flags,
      .e_ehsize = sizeof(Elf64_Ehdr),
      .e_shentsize = sizeof(Elf64_Shdr),
      .e_shnum = section_count,
      .e_shstrndx = strtab,
   };
   file.replace(0, sizeof(header), bytes_of(header));
   file += bytes_of(sections);
   return file;
}

} // namespace drvtrace::amd
