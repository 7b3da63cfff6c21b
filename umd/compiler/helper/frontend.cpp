// SPDX-License-Identifier: MIT
// The compile step: all that needs clang's headers.
#include <list>
#include <map>
#include <set>

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/Basic/DiagnosticFrontend.h>
#include <clang/CodeGen/CodeGenAction.h>
#include <clang/Driver/Compilation.h>
#include <clang/Driver/Driver.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <clang/Serialization/ASTWriter.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/CommandLine.h>

#include <vnpu/kernel/type_kind.h>

#include "compiler/helper/backend.h"
#include "compiler/helper/passes.h"

namespace vnpu::helper::frontend {
namespace {

using namespace clang;
using llvm::errs;
using toolchain::CompileRequest;
using toolchain::fixed_headers;
using toolchain::memory_root;
using Invocation = std::shared_ptr<CompilerInvocation>;
namespace vfs = llvm::vfs;

// A request's files over the real ones. Notes what is read, and what is looked for in vain.
class Files : public vfs::ProxyFileSystem {
public:
    explicit Files(const CompileRequest& request)
        : Files(request,
                llvm::makeIntrusiveRefCnt<vfs::OverlayFileSystem>(vfs::getRealFileSystem())) {}

    // `contents` is borrowed.
    void add(const std::string& path, const std::string& contents) {
        memory_->addFile(path, 0, llvm::MemoryBuffer::getMemBuffer(contents, path));
    }

    bool is_real(const std::string& path) const {
        return !path.starts_with(memory_root) && !memory_->exists(path);
    }

    llvm::ErrorOr<vfs::Status> status(const Twine& path) override {
        auto found = holder_of(path).status(path);
        if (!found) {
            absent.insert(path.str());
        }
        return found;
    }

    llvm::ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const Twine& path) override {
        auto file = holder_of(path).openFileForRead(path);
        (file ? read : absent).insert(path.str());
        return file;
    }

    std::set<std::string> read;
    std::set<std::string> absent;

private:
    Files(const CompileRequest& request, const IntrusiveRefCntPtr<vfs::OverlayFileSystem>& layers)
        : ProxyFileSystem(layers) {
        layers->pushOverlay(memory_);
        for (const auto& [path, contents] : request.files) {
            add(path, contents);
        }
    }

    vfs::FileSystem& holder_of(const Twine& path) {
        return path.str().starts_with(memory_root) ? *memory_ : getUnderlyingFS();
    }

    const IntrusiveRefCntPtr<vfs::InMemoryFileSystem> memory_ = new vfs::InMemoryFileSystem;
};

Strings command_for(const CompileRequest& request) {
    const Target& target = toolchain::target_for(request.generation);
    Strings words = {"clang++", "--driver-mode=g++", "--no-default-config", "-resource-dir",
                     toolchain::config::clang_resources};
    llvm::append_range(words, toolchain::config::tile_flags);
    // Fault reports take their file and line from the line tables.
    words.insert(words.end(), {std::string("-march=") + target.isa, "-O2", "-gline-tables-only",
                               "-fdebug-compilation-dir=.",
                               "-DVNPU_SCRATCHPAD_SIZE=" + std::to_string(target.scratchpad_size)});
    if (target.generation != fatbin::any_generation) {
        words.push_back("-DVNPU_GENERATION=" + std::to_string(target.generation));
    }
    if (request.language == toolchain::Language::cpp) {
        // With modules on, clang looks up each of its builtins in a precompiled header.
        words.insert(words.end(), {"-xc++", "-Xclang", "-fno-cxx-modules"});
    } else {
        const bool is_c = request.language == toolchain::Language::c;
        words.insert(words.end(), {is_c ? "-xc" : "-xassembler-with-cpp", "-std=c17"});
    }
    llvm::append_range(words, request.flags);
    // Only the first job counts, which for assembly is to preprocess it.
    words.emplace_back(request.output == CompileRequest::Output::preprocessed ? "-E" : "-c");
    const bool looks_like_flag = request.path.starts_with('-') || request.path.starts_with('@');
    words.push_back((looks_like_flag ? "./" : "") + request.path);
    return words;
}

// Code is generated at the link, for all sources at once, and IR has no place for these settings.
void refuse_back_end_flags(ArrayRef<const char*> words, const CompilerInvocation& invocation) {
    const CodeGenOptions& options = invocation.getCodeGenOpts();
    const auto has = [&](StringRef start) {
        return llvm::any_of(words, [&](StringRef word) { return word.starts_with(start); });
    };
    const std::pair<bool, const char*> flags[] = {
        {!options.StackUsageOutput.empty(), "-fstack-usage"},
        {options.StackSizeSection, "-fstack-size-section"},
        {!options.OptRecordFile.empty(), "-fsave-optimization-record"},
        {!options.FunctionSections, "-fno-function-sections"},
        {!options.DataSections, "-fno-data-sections"},
        {!options.UniqueSectionNames, "-fno-unique-section-names"},
        {options.SeparateNamedSections, "-fseparate-named-sections"},
        {options.NoZeroInitializedInBSS, "-fno-zero-initialized-in-bss"},
        {options.LoopAlignment != 0, "-falign-loops"},
        {options.EmulatedTLS, "-femulated-tls"},
        {options.RelocationModel != llvm::Reloc::PIC_, "-fno-pic or -fno-pie"},
        {options.CodeModel != "medium", "-mcmodel"},
        {has("-fno-integrated-as"), "-fno-integrated-as"},
        {options.ForceDwarfFrameSection, "-fforce-dwarf-frame"},
        {options.DebugStrictDwarf, "-gstrict-dwarf"},
        {!options.SplitDwarfFile.empty(), "-gsplit-dwarf"},
        {options.getCompressDebugSections() != llvm::DebugCompressionType::None, "-gz"},
        {has("-glldb") || has("-gsce") || has("-gdbx"), "-glldb, -gsce or -gdbx"},
        {has("-Wa,") || has("-Xassembler"), "-Wa or -Xassembler"}};
    for (const auto& [is_given, flag] : flags) {
        if (is_given) {
            errs() << "error: " << flag
                   << " is not supported, since tile code is generated when it is linked\n";
            if (StringRef(flag).starts_with("-fstack")) {
                errs() << "note: -Rpass-analysis=prologepilog prints the size of each frame\n";
            }
            throw Failed{};
        }
    }
}

// clang's driver turns the flags into settings, but runs nothing.
Invocation invocation_for(const CompileRequest& request, const IntrusiveRefCntPtr<Files>& files) {
    const Strings words = command_for(request);
    SmallVector<const char*> arguments;
    for (const std::string& word : words) {
        arguments.push_back(word.c_str());
    }
    llvm::BumpPtrAllocator expanded;
    if (llvm::Error error =
            clang::driver::expandResponseFiles(arguments, false, expanded, files.get())) {
        errs() << "error: " << toString(std::move(error)) << '\n';
        throw Failed{};
    }

    const IntrusiveRefCntPtr<DiagnosticOptions> options = CreateAndPopulateDiagOpts(arguments);
    DiagnosticsEngine diagnostics(new DiagnosticIDs, options,
                                  new TextDiagnosticPrinter(errs(), options.get()));
    ProcessWarningOptions(diagnostics, *options, false);
    clang::driver::Driver driver(std::string(toolchain::config::llvm_programs) + "/clang",
                                 "riscv64", diagnostics, "vnpu", files);
    driver.setCheckInputsExist(false);
    const std::unique_ptr<clang::driver::Compilation> jobs(driver.BuildCompilation(arguments));
    if (diagnostics.hasErrorOccurred()) {
        throw Failed{};
    }
    if (!jobs || jobs->getJobs().empty() ||
        StringRef(jobs->getJobs().begin()->getArguments().front()) != "-cc1") {
        errs() << "error: these flags leave clang nothing to compile\n";
        throw Failed{};
    }

    // The driver turns off by name each of the 200 extensions that tiles lack. Every function
    // would carry that list, and have it parsed again.
    std::vector<const char*> settings;
    for (const char* word : ArrayRef(jobs->getJobs().begin()->getArguments()).drop_front()) {
        if (word[0] == '-' && !settings.empty() &&
            settings.back() == StringRef("-target-feature")) {
            settings.pop_back();
        } else {
            settings.push_back(word);
        }
    }
    auto invocation = std::make_shared<CompilerInvocation>();
    if (!CompilerInvocation::CreateFromArgs(*invocation, settings, diagnostics)) {
        throw Failed{};
    }
    refuse_back_end_flags(arguments, *invocation);
    invocation->getFrontendOpts().DisableFree = invocation->getCodeGenOpts().DisableFree = false;
    invocation->getCodeGenOpts().PrepareForThinLTO = false;
    return invocation;
}

// Collects the parameters of each VNPU_KERNEL, which only the source knows by name and type.
class Parameters : public ASTConsumer {
public:
    struct Parameter {
        std::string name;
        std::string type;
        vnpu_type_kind kind;
    };
    using ByEntry = std::map<std::string, std::vector<Parameter>>;

    explicit Parameters(ByEntry& kernels) : kernels_(kernels) {}

    bool HandleTopLevelDecl(DeclGroupRef group) override {
        for (const Decl* declaration : group) {
            visit(*declaration);
        }
        return true;
    }

private:
    static vnpu_type_kind kind_of(QualType type) {
        if (const auto* enumeration = type->getAs<EnumType>()) {
            return kind_of(enumeration->getDecl()->getIntegerType());
        }
        return type->isPointerType()         ? VNPU_KIND_POINTER
               : type->isBooleanType()       ? VNPU_KIND_BOOL
               : type->isRealFloatingType()  ? VNPU_KIND_FLOAT
               : type->isSignedIntegerType() ? VNPU_KIND_SIGNED
               : type->isIntegerType()       ? VNPU_KIND_UNSIGNED
                                             : VNPU_KIND_COMPOUND;
    }

    void visit(const Decl& declaration) {
        if (isa<NamespaceDecl, LinkageSpecDecl>(declaration)) {
            for (const Decl* member : cast<DeclContext>(declaration).decls()) {
                visit(*member);
            }
        }
        // The macro's body is NAME_kernel, and its entry point vnpu_entry_NAME.
        const auto* body = dyn_cast<FunctionDecl>(&declaration);
        StringRef name = body && body->getIdentifier() ? body->getName() : "";
        if (!name.consume_back("_kernel") || !body->getLocation().isMacroID()) {
            return;
        }
        ASTContext& context = body->getASTContext();
        const std::string entry = "vnpu_entry_" + name.str();
        if (body->getDeclContext()
                ->getRedeclContext()
                ->lookup(&context.Idents.get(entry))
                .empty()) {
            return;
        }
        PrintingPolicy policy = context.getPrintingPolicy();
        policy.AnonymousTagLocations = false;
        std::vector<Parameter>& parameters = kernels_[entry] = {};
        for (const ParmVarDecl* parameter : body->parameters()) {
            const QualType type = parameter->getType().getNonReferenceType().getUnqualifiedType();
            parameters.push_back(
                {parameter->getName().str(), type.getAsString(policy), kind_of(type)});
        }
    }

    ByEntry& kernels_;
};

class MakeIr : public EmitLLVMOnlyAction {
public:
    explicit MakeIr(llvm::LLVMContext& context) : EmitLLVMOnlyAction(&context) {}

    // Says in metadata what the parameters are.
    std::unique_ptr<llvm::Module> take_described_module() {
        std::unique_ptr<llvm::Module> module = takeModule();
        llvm::LLVMContext& context = module->getContext();
        const auto number = [&](uint32_t value) {
            return llvm::ConstantAsMetadata::get(
                llvm::ConstantInt::get(llvm::Type::getInt32Ty(context), value));
        };
        for (const auto& [name, parameters] : kernels_) {
            std::vector<llvm::Metadata*> names, types, kinds, spaces;
            for (const Parameters::Parameter& parameter : parameters) {
                names.push_back(llvm::MDString::get(context, parameter.name));
                types.push_back(llvm::MDString::get(context, parameter.type));
                kinds.push_back(number(parameter.kind));
                spaces.push_back(number(parameter.kind == VNPU_KIND_POINTER
                                            ? VNPU_ADDRESS_SPACE_GLOBAL
                                            : VNPU_ADDRESS_SPACE_PRIVATE));
            }
            if (llvm::Function* entry = module->getFunction(name)) {
                entry->setMetadata(argument_names, llvm::MDNode::get(context, names));
                entry->setMetadata(argument_types, llvm::MDNode::get(context, types));
                entry->setMetadata(argument_kinds, llvm::MDNode::get(context, kinds));
                entry->setMetadata(argument_address_spaces, llvm::MDNode::get(context, spaces));
            }
        }
        return module;
    }

private:
    std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance& compiler,
                                                   StringRef file) override {
        std::vector<std::unique_ptr<ASTConsumer>> consumers;
        consumers.push_back(std::make_unique<Parameters>(kernels_));
        consumers.push_back(EmitLLVMOnlyAction::CreateASTConsumer(compiler, file));
        return consumers.back() ? std::make_unique<MultiplexConsumer>(std::move(consumers))
                                : nullptr;
    }

    Parameters::ByEntry kernels_;
};

class Preprocess : public PreprocessorFrontendAction {
public:
    std::string text;

private:
    void ExecuteAction() override {
        CompilerInstance& compiler = getCompilerInstance();
        compiler.getPreprocessorOutputOpts().ShowCPP |=
            !compiler.getPreprocessorOutputOpts().ShowMacros;
        llvm::raw_string_ostream stream(text);
        DoPrintPreprocessedInput(compiler.getPreprocessor(), &stream,
                                 compiler.getPreprocessorOutputOpts());
    }
};

// The kernel headers take longer to parse than a typical kernel takes to compile.
struct PrecompiledHeader {
    Strings key;                        // its source, and then its settings
    std::string contents;               // empty if it cannot stand in for the header
    std::set<std::string> identifiers;  // a macro of any other name makes no difference to it
    std::set<std::string> absent;
};

class Precompile : public ASTFrontendAction {
public:
    explicit Precompile(PrecompiledHeader& header) : header_(header) {}

private:
    TranslationUnitKind getTranslationUnitKind() override { return TU_Prefix; }

    std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance& compiler, StringRef) override {
        return std::make_unique<PCHGenerator>(compiler.getPreprocessor(), compiler.getModuleCache(),
                                              "", "", buffer_, std::nullopt);
    }

    void EndSourceFileAction() override {
        header_.contents.assign(buffer_->Data.begin(), buffer_->Data.end());
        for (const auto& identifier :
             getCompilerInstance().getPreprocessor().getIdentifierTable()) {
            header_.identifiers.emplace(identifier.getKey());
        }
    }

    PrecompiledHeader& header_;
    const std::shared_ptr<PCHBuffer> buffer_ = std::make_shared<PCHBuffer>();
};

const std::string prefix_source = std::string(fixed_headers) + "prefix.h";
const std::string prefix_output = std::string(fixed_headers) + "prefix.pch";

// `text` includes the header. Those that were used longest ago make room.
const PrecompiledHeader& precompiled(const CompileRequest& request, const std::string& text,
                                     const CompilerInvocation& invocation) {
    constexpr size_t most_kept = 8;
    static std::list<PrecompiledHeader> kept;

    Strings key = {text, std::to_string(request.generation)};
    llvm::copy_if(request.flags, std::back_inserter(key), [](StringRef flag) {
        return !flag.starts_with("-D") && !flag.starts_with("-U");
    });
    for (const auto& [macro, is_removal] : invocation.getPreprocessorOpts().Macros) {
        key.push_back((is_removal ? "-U" : "-D") + macro);
    }
    const auto files = llvm::makeIntrusiveRefCnt<Files>(request);
    const auto found = llvm::find_if(kept, [&](const PrecompiledHeader& header) {
        return header.key == key && llvm::none_of(header.absent, [&](const std::string& path) {
                   return bool(files->status(path));
               });
    });
    if (found != kept.end()) {
        kept.splice(kept.begin(), kept, found);
        return kept.front();
    }
    kept.resize(std::min(kept.size(), most_kept - 1));
    PrecompiledHeader& header = kept.emplace_front(PrecompiledHeader{key});

    CompilerInstance compiler;
    compiler.setInvocation(std::make_shared<CompilerInvocation>(invocation));
    FrontendInputFile& input = compiler.getFrontendOpts().Inputs[0];
    input = {prefix_source, input.getKind().getHeader()};
    compiler.getLangOpts().CompilingPCH = compiler.getLangOpts().PCHInstantiateTemplates = true;
    compiler.createDiagnostics(new DiagnosticConsumer);
    compiler.setVerboseOutputStream(llvm::nulls());
    files->add(prefix_source, text);
    compiler.createFileManager(files);
    Precompile action(header);
    const bool succeeded = compiler.ExecuteAction(action);

    // Warnings would be missing from later logs, and the caller's own headers may change.
    const auto is_fixed = [](StringRef path) {
        return path.starts_with(fixed_headers) ||
               path.starts_with(toolchain::config::clang_resources);
    };
    if (!succeeded || compiler.getDiagnosticClient().getNumWarnings() > 0 ||
        !llvm::all_of(files->read, is_fixed)) {
        header.contents.clear();
    }
    header.absent = files->absent;
    return header;
}

// It is precompiled with only those of the caller's macros that it mentions, so that sources which
// differ in the others share it.
void use_precompiled_header(const CompileRequest& request, CompilerInvocation& invocation,
                            Files& files) {
    const std::string text = "#include <" + request.first_header + ">\n";
    const auto& all_macros = invocation.getPreprocessorOpts().Macros;
    CompilerInvocation settings(invocation);
    auto& macros = settings.getPreprocessorOpts().Macros = {};
    for (std::set<std::string> mentioned;;) {
        const PrecompiledHeader& header = precompiled(request, text, settings);
        if (header.contents.empty()) {
            return;
        }
        for (const auto& [macro, is_removal] : all_macros) {
            if (header.identifiers.contains(macro.substr(0, macro.find_first_of("=(")))) {
                mentioned.insert(macro);
            }
        }
        const size_t count = std::exchange(macros, {}).size();
        llvm::copy_if(all_macros, std::back_inserter(macros),
                      [&](const auto& macro) { return mentioned.contains(macro.first); });
        if (macros.size() == count) {
            files.add(prefix_source, header.key.front());
            files.add(prefix_output, header.contents);
            files.absent.insert(header.absent.begin(), header.absent.end());
            invocation.getPreprocessorOpts().ImplicitPCHInclude = prefix_output;
            // Its key has done that, without a look at each file.
            invocation.getPreprocessorOpts().DisablePCHOrModuleValidation =
                DisableValidationForModuleKind::PCH;
            return;
        }
    }
}

class Dependencies : public DependencyCollector {
public:
    explicit Dependencies(bool with_system) : with_system_(with_system) {}
    bool needSystemDependencies() override { return with_system_; }

private:
    const bool with_system_;
};

// LLVM's own options are global, and last as long as the process.
void apply_llvm_flags(const Strings& flags, Reply& reply) {
    if (flags.empty()) {
        return;
    }
    reply.is_last = true;
    std::vector<const char*> words = {"clang"};
    for (const std::string& flag : flags) {
        words.push_back(flag.c_str());
        if (flag != "-enable-matrix") {  // from -fenable-matrix, and done with before the link
            reply.llvm_flags.push_back(flag);
        }
    }
    if (!llvm::cl::ParseCommandLineOptions(static_cast<int>(words.size()), words.data(), "",
                                           &errs())) {
        throw Failed{};
    }
}

void execute(CompilerInstance& compiler, FrontendAction& action) {
    if (!compiler.ExecuteAction(action)) {
        throw Failed{};
    }
}

std::string preprocess(CompilerInstance& compiler) {
    Preprocess action;
    execute(compiler, action);
    return std::move(action.text);
}

Strings include_folders(const CompilerInstance& compiler) {
    Strings folders;
    for (const HeaderSearchOptions::Entry& folder : compiler.getHeaderSearchOpts().UserEntries) {
        folders.push_back(folder.Path);
    }
    return folders;
}

std::string assemble(CompilerInstance& compiler, const CompileRequest& request, Reply& reply) {
    const CodeGenOptions& options = compiler.getCodeGenOpts();
    Assembly source = {
        .name = request.path,
        .text = preprocess(compiler),
        .line_tables = options.getDebugInfo() != llvm::codegenoptions::NoDebugInfo,
        .directory = options.DebugCompilationDir,
        .prefix_map = {options.DebugPrefixMap.begin(), options.DebugPrefixMap.end()}};
    source.include_folders = include_folders(compiler);
    const StringRef text = source.text;
    reply.assembles_files = text.contains(".incbin") || text.contains(".include");
    return assemble(source, toolchain::target_for(request.generation));
}

// They travel in the IR, so that they reach the link of an object and the JIT too.
void request_diagnostics(const CompilerInstance& compiler, llvm::Module& module) {
    const CodeGenOptions& options = compiler.getCodeGenOpts();
    for (const auto& [flag, remark] : {std::pair{"-Rpass", options.OptimizationRemark},
                                       {"-Rpass-missed", options.OptimizationRemarkMissed},
                                       {"-Rpass-analysis", options.OptimizationRemarkAnalysis}}) {
        if (remark.hasValidPattern()) {
            request_diagnostic(module, flag, remark.Pattern);
        }
    }
    const DiagnosticsEngine::Level level =
        compiler.getDiagnostics().getDiagnosticLevel(diag::warn_fe_frame_larger_than, {});
    if (options.WarnStackSize != UINT_MAX && level != DiagnosticsEngine::Warning) {
        request_diagnostic(module, level == DiagnosticsEngine::Ignored ? "-Wno" : "-Werror",
                           "frame-larger-than");
    }
}

std::string make_ir(CompilerInstance& compiler) {
    llvm::LLVMContext context;
    MakeIr action(context);
    execute(compiler, action);
    const std::unique_ptr<llvm::Module> module = action.take_described_module();
    for (const llvm::GlobalVariable& variable : module->globals()) {
        if (variable.isConstant() && variable.getSection().ends_with(".vnpu_constant")) {
            errs() << "error: " << llvm::demangle(variable.getName())
                   << " is const, so kernels would never see what the host writes: declare it "
                      "with VNPU_CONSTANT alone\n";
            throw Failed{};
        }
    }
    request_diagnostics(compiler, *module);
    locate_assembled_files(*module, include_folders(compiler));
    // clang leaves this one path as it was given.
    SmallString<128> name(module->getSourceFileName());
    compiler.getLangOpts().remapPathPrefix(name);
    module->setSourceFileName(name);
    return bitcode_of(*module);
}

std::string from_ir(const CompileRequest& request) {
    const auto source =
        llvm::find_if(request.files, [&](const Named& file) { return file.name == request.path; });
    if (source == request.files.end()) {
        throw std::runtime_error("IR must come with its request");
    }
    llvm::LLVMContext context;
    const std::unique_ptr<llvm::Module> module =
        read_module(llvm::sys::path::filename(request.path).str(), source->contents, context);
    const Target& target = toolchain::target_for(request.generation);
    adopt_target(*module, target);
    optimise(*module, target);
    return bitcode_of(*module);
}

void compile(const CompileRequest& request, Reply& reply) {
    if (request.language == toolchain::Language::llvm_ir) {
        reply.output = from_ir(request);
        return;
    }
    const auto files = llvm::makeIntrusiveRefCnt<Files>(request);
    const Invocation invocation = invocation_for(request, files);
    files->absent.clear();  // the driver's search for GCC
    apply_llvm_flags(invocation->getFrontendOpts().LLVMArgs, reply);
    const PreprocessorOptions& preprocessor = invocation->getPreprocessorOpts();
    if (!request.first_header.empty() && preprocessor.Includes.empty() &&
        preprocessor.MacroIncludes.empty() && preprocessor.ImplicitPCHInclude.empty()) {
        use_precompiled_header(request, *invocation, *files);
    }

    CompilerInstance compiler;
    compiler.setInvocation(invocation);
    compiler.createDiagnostics();
    compiler.createFileManager(files);
    const auto dependencies = std::make_shared<Dependencies>(request.system_dependencies);
    compiler.addDependencyCollector(dependencies);

    const bool is_assembly = request.language == toolchain::Language::assembly;
    if (request.output == CompileRequest::Output::object) {
        reply.output = is_assembly ? assemble(compiler, request, reply) : make_ir(compiler);
    } else {
        reply.output = preprocess(compiler);
    }

    const auto is_real = [&](const std::string& path) { return files->is_real(path); };
    llvm::copy_if(dependencies->getDependencies(), std::back_inserter(reply.dependencies), is_real);
    llvm::copy_if(files->read, std::back_inserter(reply.read), is_real);
    llvm::copy_if(files->absent, std::back_inserter(reply.absent), is_real);
}

}  // namespace
}  // namespace vnpu::helper::frontend

void vnpu::helper::compile(const toolchain::CompileRequest& request, Reply& reply) {
    frontend::compile(request, reply);
}
