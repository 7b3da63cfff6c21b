// SPDX-License-Identifier: MIT
#include "compiler/helper/backend.h"

#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/InstrTypes.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/MC/MCAsmBackend.h>
#include <llvm/MC/MCCodeEmitter.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCObjectFileInfo.h>
#include <llvm/MC/MCObjectWriter.h>
#include <llvm/MC/MCParser/MCAsmParser.h>
#include <llvm/MC/MCParser/MCTargetAsmParser.h>
#include <llvm/MC/MCStreamer.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/Regex.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

namespace vnpu::helper {
namespace {

using namespace llvm;

constexpr const char* triple = "riscv64-unknown-unknown-elf";
constexpr const char* abi = "lp64d";

[[noreturn]] void fail(const Twine& message) {
    errs() << "error: " << message << '\n';
    throw Failed{};
}

// A new one for each use: a machine remembers the globals of the modules that it has compiled.
std::unique_ptr<TargetMachine> machine_for(const Target& target) {
    TargetOptions options;
    options.FunctionSections = options.DataSections = options.UseInitArray = true;
    options.MCOptions.ABIName = abi;
    std::string error;
    return std::unique_ptr<TargetMachine>(
        TargetRegistry::lookupTarget(triple, error)
            ->createTargetMachine(triple, "generic-rv64", std::string(target.features) + ",+relax",
                                  options, Reloc::PIC_, CodeModel::Medium));
}

// Without it, LLVM ends the process at the first error.
class Printer : public DiagnosticHandler {
public:
    explicit Printer(const Module& module) : module_(module) {}

    bool handleDiagnostics(const DiagnosticInfo& info) override {
        if (info.getSeverity() == DS_Remark) {
            return true;
        }
        if (const auto* parsed = dyn_cast<DiagnosticInfoSrcMgr>(&info)) {
            print_origin(parsed->getLocCookie());
        } else if (const auto* operands = dyn_cast<DiagnosticInfoInlineAsm>(&info)) {
            print_origin(operands->getLocCookie());
        }
        errs() << LLVMContext::getDiagnosticMessagePrefix(info.getSeverity()) << ": ";
        DiagnosticPrinterRawOStream printer(errs());
        info.print(printer);
        errs() << '\n';
        return true;
    }

private:
    // Only clang could turn the cookie of an asm statement into a line, but the call has one too.
    void print_origin(uint64_t cookie) const {
        for (const Function& function : module_) {
            for (const Instruction& call : instructions(function)) {
                const MDNode* lines = call.getMetadata("srcloc");
                const auto is_cookie = [&](const MDOperand& line) {
                    const auto* number = mdconst::dyn_extract<ConstantInt>(line);
                    return number && number->getZExtValue() == cookie;
                };
                if (lines && call.getDebugLoc() && any_of(lines->operands(), is_cookie)) {
                    errs() << call.getDebugLoc()->getFilename() << ':'
                           << call.getDebugLoc().getLine() << ": ";
                    return;
                }
            }
        }
    }

    const Module& module_;
};

template <typename Work>
void with_diagnostics(Module& module, const Work& work) {
    module.getContext().setDiagnosticHandler(std::make_unique<Printer>(module));
    work();
    if (module.getContext().getDiagHandlerPtr()->HasErrors) {
        throw Failed{};
    }
}

}  // namespace

void initialise_llvm() {
    LLVMInitializeRISCVTargetInfo();
    LLVMInitializeRISCVTarget();
    LLVMInitializeRISCVTargetMC();
    LLVMInitializeRISCVAsmParser();
    LLVMInitializeRISCVAsmPrinter();
}

std::unique_ptr<Module> read_module(const std::string& name, const std::string& contents,
                                    LLVMContext& context) {
    SMDiagnostic problem;
    std::unique_ptr<Module> module = parseIR({contents, name}, problem, context);
    if (!module) {
        problem.print(nullptr, errs(), false);
        throw Failed{};
    }
    if (verifyModule(*module, &errs())) {
        fail(name + " is not valid IR");
    }
    return module;
}

std::string bitcode_of(Module& module) {
    std::string bitcode;
    raw_string_ostream stream(bitcode);
    with_diagnostics(module, [&] { WriteBitcodeToFile(module, stream); });
    return bitcode;
}

void locate_assembled_files(Module& module, const Strings& include_folders) {
    if (module.getModuleInlineAsm().empty()) {
        return;
    }
    SourceMgr search;
    search.setIncludeDirs(include_folders);
    const Regex directive(R"re(\.(incbin|include)[ \t]*"([^"]+)")re");
    std::string text;
    StringRef rest = module.getModuleInlineAsm();
    for (SmallVector<StringRef> parts; directive.match(rest, &parts);) {
        const StringRef name = parts[2];
        std::string path;
        text.append(rest.begin(), name.begin());
        text += search.OpenIncludeFile(name.str(), path) ? path : name.str();
        rest = rest.drop_front(name.end() - rest.begin());
    }
    module.setModuleInlineAsm(text + rest.str());
}

void adopt_target(Module& module, const Target& target) {
    if (!module.getTargetTriple().empty() && !Triple(module.getTargetTriple()).isRISCV64()) {
        fail("the IR is for " + module.getTargetTriple() + ", but tiles are " + triple);
    }
    module.setTargetTriple(triple);
    module.setDataLayout(machine_for(target)->createDataLayout());
    if (module.getPIELevel() == PIELevel::Default) {
        module.setPIELevel(PIELevel::Large);
    }
}

// Through the C interface, whose header takes no time to compile.
void optimise(Module& module, const Target& target) {
    with_diagnostics(module, [&] {
        const std::unique_ptr<LLVMOpaquePassBuilderOptions, void (*)(LLVMPassBuilderOptionsRef)>
            options(LLVMCreatePassBuilderOptions(), LLVMDisposePassBuilderOptions);
        const std::unique_ptr<TargetMachine> machine = machine_for(target);
        cantFail(unwrap(LLVMRunPasses(wrap(&module), "default<O2>",
                                      reinterpret_cast<LLVMTargetMachineRef>(machine.get()),
                                      options.get())));
    });
}

bool assembly_mentions(const Module& module, std::initializer_list<std::string_view> words) {
    const auto mentions = [&](StringRef text) {
        return any_of(words, [&](StringRef word) { return text.contains(word); });
    };
    const auto is_such_call = [&](const Instruction& instruction) {
        const auto* call = dyn_cast<CallBase>(&instruction);
        return call && call->isInlineAsm() &&
               mentions(cast<InlineAsm>(call->getCalledOperand())->getAsmString());
    };
    return mentions(module.getModuleInlineAsm()) || any_of(module, [&](const Function& function) {
               return any_of(instructions(function), is_such_call);
           });
}

std::string generate_code(Module& module, const Target& target, const Strings& include_folders) {
    const std::unique_ptr<TargetMachine> machine = machine_for(target);
    machine->Options.MCOptions.IASSearchPaths = include_folders;
    SmallString<0> object;
    with_diagnostics(module, [&] {
        raw_svector_ostream stream(object);
        legacy::PassManager passes;
        passes.add(createTargetTransformInfoWrapperPass(machine->getTargetIRAnalysis()));
        machine->addPassesToEmitFile(passes, stream, nullptr, CodeGenFileType::ObjectFile);
        passes.run(module);
    });
    return std::string(object);
}

std::string assemble(const Assembly& source, const Target& target) {
    const std::unique_ptr<TargetMachine> machine = machine_for(target);
    const llvm::Target& riscv = machine->getTarget();
    const MCSubtargetInfo& subtarget = *machine->getMCSubtargetInfo();
    const MCTargetOptions& options = machine->Options.MCOptions;

    SourceMgr sources;
    sources.AddNewSourceBuffer(MemoryBuffer::getMemBuffer(source.text, source.name), {});
    sources.setIncludeDirs(source.include_folders);
    MCContext context(machine->getTargetTriple(), machine->getMCAsmInfo(),
                      machine->getMCRegisterInfo(), &subtarget, &sources, &options);
    const std::unique_ptr<MCObjectFileInfo> sections(riscv.createMCObjectFileInfo(context, true));
    context.setObjectFileInfo(sections.get());
    context.setCompilationDir(source.directory);
    for (const auto& [from, to] : source.prefix_map) {
        context.addDebugPrefixMapEntry(from, to);
    }
    context.setDwarfVersion(5);
    if (source.line_tables) {
        context.setGenDwarfForAssembly(true);
        context.setGenDwarfRootFile(source.name, source.text);
    }

    SmallString<0> object;
    raw_svector_ostream stream(object);
    std::unique_ptr<MCAsmBackend> backend(
        riscv.createMCAsmBackend(subtarget, *machine->getMCRegisterInfo(), options));
    std::unique_ptr<MCObjectWriter> writer = backend->createObjectWriter(stream);
    const std::unique_ptr<MCStreamer> streamer(riscv.createMCObjectStreamer(
        machine->getTargetTriple(), context, std::move(backend), std::move(writer),
        std::unique_ptr<MCCodeEmitter>(
            riscv.createMCCodeEmitter(*machine->getMCInstrInfo(), context)),
        subtarget));
    const std::unique_ptr<MCAsmParser> parser(
        createMCAsmParser(sources, context, *streamer, *machine->getMCAsmInfo()));
    const std::unique_ptr<MCTargetAsmParser> instructions(
        riscv.createMCAsmParser(subtarget, *parser, *machine->getMCInstrInfo(), options));
    parser->setTargetParser(*instructions);
    if (parser->Run(false)) {
        throw Failed{};
    }
    return std::string(object);
}

}  // namespace vnpu::helper
