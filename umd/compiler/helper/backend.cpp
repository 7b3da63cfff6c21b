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
constexpr const char* diagnostic_requests = "vnpu.diagnostics";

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
    explicit Printer(const Module& module) : module_(module) {
        const NamedMDNode* requests = module.getNamedMetadata(diagnostic_requests);
        for (unsigned index = 0; requests && index < requests->getNumOperands(); ++index) {
            const auto text = [pair = requests->getOperand(index)](unsigned part) {
                const auto* value = part < pair->getNumOperands()
                                        ? dyn_cast_or_null<MDString>(pair->getOperand(part))
                                        : nullptr;
                return value ? value->getString() : "";
            };
            requests_.emplace_back(text(0), Regex(text(1)));
        }
    }

    bool isPassedOptRemarkEnabled(StringRef pass) const override { return wants("-Rpass", pass); }
    bool isMissedOptRemarkEnabled(StringRef pass) const override {
        return wants("-Rpass-missed", pass);
    }
    bool isAnalysisRemarkEnabled(StringRef pass) const override {
        return wants("-Rpass-analysis", pass);
    }
    bool isAnyRemarkEnabled() const override { return !requests_.empty(); }

    bool handleDiagnostics(const DiagnosticInfo& info) override {
        DiagnosticSeverity severity = info.getSeverity();
        if (severity == DS_Remark) {
            const auto* remark = dyn_cast<DiagnosticInfoOptimizationBase>(&info);
            if (remark && remark->isEnabled() && !remark->isVerbose()) {
                errs() << remark->getLocationStr() << ": remark: " << remark->getMsg() << " ["
                       << remark->getPassName() << "]\n";
            }
            return true;
        }
        if (info.getKind() == DK_StackSize && wants("-Werror", "frame-larger-than")) {
            severity = DS_Error;
            HasErrors = true;
        } else if (info.getKind() == DK_StackSize && wants("-Wno", "frame-larger-than")) {
            return true;
        }
        if (const auto* parsed = dyn_cast<DiagnosticInfoSrcMgr>(&info)) {
            print_origin(parsed->getLocCookie());
        } else if (const auto* operands = dyn_cast<DiagnosticInfoInlineAsm>(&info)) {
            print_origin(operands->getLocCookie());
        }
        errs() << LLVMContext::getDiagnosticMessagePrefix(severity) << ": ";
        DiagnosticPrinterRawOStream printer(errs());
        info.print(printer);
        errs() << '\n';
        return true;
    }

private:
    bool wants(StringRef flag, StringRef name) const {
        return any_of(requests_, [&](const auto& request) {
            return request.first == flag && request.second.match(name);
        });
    }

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
    std::vector<std::pair<StringRef, Regex>> requests_;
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

void request_diagnostic(Module& module, std::string_view flag, std::string_view value) {
    LLVMContext& context = module.getContext();
    module.getOrInsertNamedMetadata(diagnostic_requests)
        ->addOperand(
            MDNode::get(context, {MDString::get(context, flag), MDString::get(context, value)}));
}

std::string generate_code(Module& module, const Target& target, const Strings& include_folders,
                          bool as_assembly) {
    const std::unique_ptr<TargetMachine> machine = machine_for(target);
    machine->Options.MCOptions.IASSearchPaths = include_folders;
    machine->Options.MCOptions.AsmVerbose = as_assembly;
    machine->Options.MCOptions.MCUseDwarfDirectory = MCTargetOptions::EnableDwarfDirectory;
    SmallString<0> object;
    with_diagnostics(module, [&] {
        raw_svector_ostream stream(object);
        legacy::PassManager passes;
        passes.add(createTargetTransformInfoWrapperPass(machine->getTargetIRAnalysis()));
        machine->addPassesToEmitFile(
            passes, stream, nullptr,
            as_assembly ? CodeGenFileType::AssemblyFile : CodeGenFileType::ObjectFile);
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
