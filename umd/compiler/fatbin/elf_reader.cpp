// SPDX-License-Identifier: MIT
// Turns a linked ELF file into an Image, trusting none of it.
#include <gelf.h>

#include <algorithm>
#include <memory>
#include <unordered_set>

#include <fmt/core.h>

#include <vnpu/hw/isa.h>
#include <vnpu/kernel/abi.h>

#include "compiler/fatbin/bytes.h"
#include "compiler/fatbin/image.h"

namespace vnpu::fatbin {
namespace {

constexpr size_t max_name_length = 1024;
constexpr size_t max_labels_size = 16 << 20;
constexpr size_t max_kernels = 4096;
constexpr size_t max_constants = 1024;
constexpr uint64_t max_gap = 2 << 20;  // keeps a small file from claiming much memory

void require(bool condition, std::string_view problem) {
    if (!condition) {
        throw Error(fmt::format("invalid tile code: {}", problem));
    }
}

void check_libelf(bool succeeded) {
    if (!succeeded) {
        const char* message = elf_errmsg(-1);
        require(false, message != nullptr ? message : "unreadable ELF file");
    }
}

// A kernel record's pointers hold offsets into the image.
template <typename Pointer>
uint64_t offset_in(Pointer pointer) {
    return reinterpret_cast<uint64_t>(pointer);
}

// A later release may know more kinds.
vnpu_type_kind known_type(uint32_t kind) {
    return kind <= VNPU_KIND_COMPOUND ? static_cast<vnpu_type_kind>(kind) : VNPU_KIND_UNKNOWN;
}

void check_shared_size(uint64_t size) {
    require(
        size <= VNPU_GEN2_SCRATCHPAD_SIZE,
        fmt::format("its {} bytes of static shared memory exceed the largest scratchpad", size));
}

}  // namespace

class ElfReader {
public:
    explicit ElfReader(std::span<const std::byte> file) : file_(file.begin(), file.end()) {
        static const bool initialised = elf_version(EV_CURRENT) != EV_NONE;
        check_libelf(initialised);
        require(file_.size() >= sizeof(Elf64_Ehdr), "it is too short for an ELF file");
        elf_.reset(elf_memory(reinterpret_cast<char*>(file_.data()), file_.size()));
        check_libelf(elf_ != nullptr);
    }

    Image read_image() && {
        check_header();
        read_segments();
        read_sections();
        return std::move(image_);
    }

private:
    void check_header() const {
        require(elf_kind(elf_.get()) == ELF_K_ELF, "it is not an ELF file");
        GElf_Ehdr header;
        check_libelf(gelf_getehdr(elf_.get(), &header) != nullptr);
        require(header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_ident[EI_DATA] == ELFDATA2LSB &&
                    header.e_machine == EM_RISCV,
                "it is not for 64-bit RISC-V");
        require(header.e_type == ET_DYN, "it is not linked as position-independent code");
        require((header.e_flags & EF_RISCV_RVC) == 0, "it uses compressed instructions");
    }

    void read_segments() {
        size_t count = 0;
        check_libelf(elf_getphdrnum(elf_.get(), &count) == 0);
        for (size_t i = 0; i < count; ++i) {
            GElf_Phdr header;
            check_libelf(gelf_getphdr(elf_.get(), static_cast<int>(i), &header) != nullptr);
            if (header.p_type == PT_LOAD && header.p_memsz > 0) {
                add_segment(header);
            } else if (header.p_type == PT_TLS) {
                set_shared_size(header);
            }
        }
        require(!image_.segments_.empty(), "it has nothing to load");
    }

    void add_segment(const GElf_Phdr& header) {
        require(
            header.p_vaddr <= max_image_size && header.p_memsz <= max_image_size - header.p_vaddr,
            "its code and variables exceed 1 GiB");
        require(header.p_filesz <= header.p_memsz, "a segment is smaller than its contents");
        const Segment segment = {
            header.p_vaddr / segment_alignment * segment_alignment,
            align_up(header.p_vaddr % segment_alignment + header.p_memsz, segment_alignment),
            (header.p_flags & PF_W) != 0, (header.p_flags & PF_X) != 0};
        require(!segment.writable || !segment.executable, "a segment is writable and executable");
        require(image_.segments_.empty() || image_.size() <= segment.offset,
                "its segments share a page or are out of order");
        image_.segments_.push_back(segment);

        if (header.p_filesz > 0) {
            const auto bytes = slice(file_, header.p_offset, header.p_filesz, "a segment");
            require(header.p_vaddr - image_.contents_.size() <= max_gap,
                    "its segments are too far apart");
            image_.contents_.resize(header.p_vaddr);
            image_.contents_.insert(image_.contents_.end(), bytes.begin(), bytes.end());
        }
    }

    void set_shared_size(const GElf_Phdr& header) {
        require(header.p_filesz == 0, "a shared or thread_local variable has an initial value");
        check_shared_size(header.p_memsz);
        shared_size_ = static_cast<uint32_t>(align_up(header.p_memsz, VNPU_SHARED_ALIGNMENT));
    }

    void read_sections() {
        size_t names = 0;
        check_libelf(elf_getshdrstrndx(elf_.get(), &names) == 0);
        GElf_Shdr kernels{};
        GElf_Shdr constants{};
        GElf_Shdr symbols{};
        for (Elf_Scn* section = elf_nextscn(elf_.get(), nullptr); section != nullptr;
             section = elf_nextscn(elf_.get(), section)) {
            GElf_Shdr header;
            check_libelf(gelf_getshdr(section, &header) != nullptr);
            const char* name = elf_strptr(elf_.get(), names, header.sh_name);
            check_libelf(name != nullptr);
            if (header.sh_type == SHT_RELA && (header.sh_flags & SHF_ALLOC) != 0) {
                relocate(slice(file_, header.sh_offset, header.sh_size, "the relocation table"));
            } else if (header.sh_type == SHT_SYMTAB) {
                symbols = header;
            } else if (std::string_view(name) == VNPU_KERNEL_SECTION) {
                kernels = header;
            } else if (std::string_view(name) == VNPU_SPECIALIZATION_SECTION) {
                constants = header;
            }
        }
        read_kernels(slice(image_.contents_, kernels.sh_addr, kernels.sh_size, "the kernel table"));
        read_constants(
            slice(image_.contents_, constants.sh_addr, constants.sh_size, "the constant table"));
        read_globals(symbols);
    }

    void read_constants(std::span<const std::byte> table) {
        for (uint64_t at = 0; at < table.size();) {
            const auto record = read<vnpu_specialization_record>(table, at, "a constant's record");
            const std::string_view name = image_.string_at(offset_in(record.name));
            require(record.record_size >= sizeof(record) && !name.empty() &&
                        name.size() <= max_name_length,
                    "a specialisation constant's record is damaged");
            Constant constant = {std::string(name), record.size, VNPU_KIND_UNKNOWN};
            if (record.record_size >= sizeof(vnpu_typed_specialization_record)) {
                const auto typed =
                    read<vnpu_typed_specialization_record>(table, at, "a constant's record");
                constant.type = known_type(typed.type);
                constant.type_name = label_at(typed.type_name);
            }
            if (const Constant* earlier = image_.find_constant(name)) {
                require(earlier->size == constant.size &&
                            (earlier->type == constant.type || earlier->type == VNPU_KIND_UNKNOWN ||
                             constant.type == VNPU_KIND_UNKNOWN),
                        fmt::format("specialisation constant \"{}\" has two types", name));
            } else {
                require(image_.constants_.size() < max_constants,
                        "it has more than 1024 specialisation constants");
                image_.constants_.push_back(std::move(constant));
            }
            at += record.record_size;
        }
    }

    void read_globals(const GElf_Shdr& symbols) {
        const auto table = slice(file_, symbols.sh_offset, symbols.sh_size, "the symbol table");
        for (uint64_t at = 0; at < table.size(); at += sizeof(Elf64_Sym)) {
            const auto symbol = read<Elf64_Sym>(table, at, "a symbol");
            // The linker makes hidden symbols local, but they keep their visibility.
            const bool external = ELF64_ST_BIND(symbol.st_info) != STB_LOCAL ||
                                  ELF64_ST_VISIBILITY(symbol.st_other) == STV_HIDDEN;
            if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT || !external) {
                continue;
            }
            const char* name = elf_strptr(elf_.get(), symbols.sh_link, symbol.st_name);
            check_libelf(name != nullptr);
            require(symbol.st_value <= image_.size() &&
                        symbol.st_size <= image_.size() - symbol.st_value,
                    "a variable lies outside the image");
            if (strnlen(name, max_name_length + 1) <= max_name_length) {
                image_.globals_.push_back({name, symbol.st_value, symbol.st_size});
            }
        }
    }

    void relocate(std::span<const std::byte> table) {
        require(image_.pointers_.empty(), "it has more than one relocation table");
        for (uint64_t at = 0; at < table.size(); at += sizeof(Elf64_Rela)) {
            const auto entry = read<Elf64_Rela>(table, at, "a relocation");
            const uint64_t type = ELF64_R_TYPE(entry.r_info);
            if (type == R_RISCV_NONE) {
                continue;
            }
            if (type != R_RISCV_RELATIVE) {
                require(false, fmt::format("it needs a relocation of type {}", type));
            }
            slice(image_.contents_, entry.r_offset, sizeof(uint64_t), "a relocation's target");
            write(image_.contents_, entry.r_offset, entry.r_addend);
            image_.pointers_.push_back(entry.r_offset);
        }
    }

    void read_kernels(std::span<const std::byte> table) {
        std::unordered_set<std::string> names;
        for (uint64_t at = 0; at < table.size();) {
            const auto record = read<vnpu_kernel_record>(table, at, "a kernel record");
            require(record.record_size >= sizeof(record) && record.record_size % 8 == 0,
                    "a kernel record has a wrong size");
            require(names.size() < max_kernels, "it has more than 4096 kernels");
            image_.kernels_.push_back(read_kernel(record));
            if (record.record_size >= sizeof(vnpu_linked_kernel_record)) {
                add_details(image_.kernels_.back(),
                            read<vnpu_linked_kernel_record>(table, at, "a kernel record"));
            }
            require(names.insert(image_.kernels_.back().name).second, "two kernels share a name");
            at += record.record_size;
        }
    }

    Kernel read_kernel(const vnpu_kernel_record& record) const {
        const std::string_view name = image_.string_at(offset_in(record.name));
        require(!name.empty() && name.size() <= max_name_length,
                "a kernel's name is empty or longer than 1024 bytes");
        Kernel kernel = {std::string(name), offset_in(record.entry), {}, 0, shared_size_};
        require(kernel.entry % 4 == 0 && is_code(kernel.entry), "a kernel starts outside the code");

        const auto table =
            slice(image_.contents_, offset_in(record.arguments),
                  record.argument_count * sizeof(vnpu_argument_record), "an argument table");
        for (uint64_t at = 0; at < table.size(); at += sizeof(vnpu_argument_record)) {
            const auto argument = read<vnpu_argument_record>(table, at, "an argument");
            const bool is_pointer = argument.kind == VNPU_ARGUMENT_POINTER;
            require(argument.offset >= kernel.arguments_size && argument.size > 0 &&
                        uint64_t{argument.offset} + argument.size <= VNPU_TILE_MAX_ARGUMENTS &&
                        (!is_pointer || argument.size == sizeof(uint64_t)),
                    "a kernel's arguments overlap or have impossible sizes");
            kernel.arguments.push_back(
                {argument.offset, argument.size, is_pointer ? VNPU_KIND_POINTER : VNPU_KIND_UNKNOWN,
                 is_pointer ? VNPU_ADDRESS_SPACE_GLOBAL : VNPU_ADDRESS_SPACE_PRIVATE});
            kernel.arguments_size = argument.offset + argument.size;
        }
        return kernel;
    }

    void add_details(Kernel& kernel, const vnpu_linked_kernel_record& record) {
        if (record.shared_size != VNPU_SHARED_SIZE_OF_MODULE) {
            check_shared_size(record.shared_size);
            require(record.shared_size % VNPU_SHARED_ALIGNMENT == 0,
                    "a kernel's shared memory has an impossible size");
            kernel.static_shared_size = record.shared_size;
        }
        uint64_t at = offset_in(record.details);
        if (at == 0) {
            return;
        }
        require(record.details_size >= sizeof(vnpu_argument_details),
                "an argument's details have a wrong size");
        for (Argument& argument : kernel.arguments) {
            const auto details = read<vnpu_argument_details>(image_.contents_, at, "an argument");
            require(details.address_space <= VNPU_ADDRESS_SPACE_SHARED,
                    "an argument has an unknown address space");
            argument.name = label_at(details.name);
            argument.type_name = label_at(details.type_name);
            argument.address_space = static_cast<vnpu_address_space>(details.address_space);
            if (known_type(details.type) != VNPU_KIND_UNKNOWN) {
                argument.type = known_type(details.type);
            }
            at += record.details_size;
        }
    }

    // For people to read, so a template's very long name is cut rather than refused. Records can
    // share their text, which must not let a small file claim much memory.
    std::string label_at(const char* pointer) {
        const uint64_t offset = std::min<uint64_t>(offset_in(pointer), image_.contents_.size());
        const auto* text = reinterpret_cast<const char*>(image_.contents_.data()) + offset;
        const size_t length =
            strnlen(text, std::min(image_.contents_.size() - offset, max_name_length));
        labels_size_ += length;
        require(labels_size_ <= max_labels_size, "its arguments' names and types exceed 16 MiB");
        return {text, length};
    }

    bool is_code(uint64_t offset) const {
        return std::any_of(image_.segments_.begin(), image_.segments_.end(), [&](const Segment& s) {
            return s.executable && offset - s.offset < s.size;
        });
    }

    std::vector<std::byte> file_;  // a copy, since libelf wants aligned, writable memory
    std::unique_ptr<Elf, int (*)(Elf*)> elf_{nullptr, elf_end};
    Image image_;
    uint32_t shared_size_ = 0;
    size_t labels_size_ = 0;
};

Image Image::from_elf(std::span<const std::byte> elf) {
    return ElfReader(elf).read_image();
}

}  // namespace vnpu::fatbin
