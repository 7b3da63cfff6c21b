// SPDX-License-Identifier: MIT
// To clang a shared variable is thread-local, and the linker would lay all of them end to end.
// Here they become parts of one block instead, in which those that no kernel uses together overlap.
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include <vnpu/kernel/abi.h>

#include "compiler/helper/backend.h"
#include "compiler/helper/passes.h"

namespace vnpu::helper {
namespace {

using namespace llvm;

using Reached = SmallPtrSet<const Constant*, 32>;

struct Variable {
    GlobalVariable* global;
    std::vector<Kernel*> users;
    uint64_t offset = 0;
};

bool is_dynamic_start(const GlobalVariable& variable) {
    return variable.getSection() == VNPU_DYNAMIC_SHARED_SECTION;
}

StringRef assembly_in(const Instruction& instruction) {
    const auto* call = dyn_cast<CallBase>(&instruction);
    return call && call->isInlineAsm() ? cast<InlineAsm>(call->getCalledOperand())->getAsmString()
                                       : StringRef();
}

// Whether assembly may refer to a function or variable by its name, which no search would see.
bool assembly_may_name_symbols(const Module& module) {
    std::string text = '\n' + module.getModuleInlineAsm() + '\n';
    DenseSet<StringRef> seen;
    for (const Function& function : module) {
        for (const Instruction& instruction : instructions(function)) {
            if (const StringRef assembly = assembly_in(instruction); seen.insert(assembly).second) {
                text.append(assembly).push_back('\n');
            }
        }
    }
    const auto is_letter = [](char letter) { return isAlnum(letter) || letter == '_'; };
    const auto is_named = [&](const GlobalValue& value) {
        const StringRef name = GlobalValue::dropLLVMManglingEscape(value.getName());
        for (size_t at = 0; !name.empty() && (at = text.find(name, at + 1)) != text.npos;) {
            if (!is_letter(text[at - 1]) && !is_letter(text[at + name.size()])) {
                return true;
            }
        }
        return false;
    };
    // A macro or another file can make any name.
    return assembly_mentions(module, {".macro", ".irp", ".include"}) ||
           any_of(module.global_values(), is_named);
}

// The linker's layout is safe whatever uses the variables. An initial value is an error that it
// reports.
bool must_leave_to_linker(const Program& program) {
    const auto is_odd = [](const GlobalValue& value) {
        const auto* variable = dyn_cast<GlobalVariable>(&value);
        return value.isThreadLocal() && (!variable || variable->isDeclaration() ||
                                         !(variable->getInitializer()->isNullValue() ||
                                           isa<UndefValue>(variable->getInitializer())));
    };
    const Module& module = program.module;
    return program.has_unseen_code || program.kernels.empty() ||
           any_of(module.global_values(), is_odd) || assembly_may_name_symbols(module) ||
           assembly_mentions(module, {"tprel", ".tbss", VNPU_KERNEL_SECTION});
}

// What a kernel may use. Where its code cannot be followed, that is all that could be meant.
class Search {
public:
    Search(const Program& program, const Function& entry) : program_(program) {
        add(&entry);
        while (!pending_.empty()) {
            visit(*pending_.pop_back_val());
        }
    }

    bool reaches(const Constant* value) const { return reached_.contains(value); }

private:
    void add(const Value* value) {
        const auto* constant = dyn_cast_or_null<Constant>(value);
        if (constant && !isa<ConstantData>(constant) && reached_.insert(constant).second) {
            pending_.push_back(constant);
        }
    }

    void visit(const Constant& value) {
        for (const Value* operand : value.operand_values()) {
            add(operand);
        }
        const auto* function = dyn_cast<Function>(&value);
        if (!function) {
            return;
        }
        if (may_call_back(*function)) {
            add_possible_callees(true);
        }
        for (const Instruction& instruction : instructions(*function)) {
            for (const Value* operand : instruction.operand_values()) {
                add(operand);
            }
            const StringRef assembly = assembly_in(instruction);
            const auto* call = dyn_cast<CallBase>(&instruction);
            if (assembly.contains_insensitive("jalr") || assembly.contains_insensitive("jr") ||
                (call && call->isIndirectCall())) {
                add_possible_callees(false);
            }
        }
    }

    // Code outside the module can call by name, as well as through a pointer.
    void add_possible_callees(bool by_name) {
        if (std::exchange(added_callees_[by_name], true)) {
            return;
        }
        for (const Function& function : program_.module) {
            const auto is_entry = [&](const Kernel& kernel) { return kernel.entry == &function; };
            if ((function.hasAddressTaken() || (by_name && !function.hasLocalLinkage())) &&
                none_of(program_.kernels, is_entry)) {
                add(&function);
            }
        }
    }

    const Program& program_;
    Reached reached_;
    SmallVector<const Constant*> pending_;
    bool added_callees_[2] = {};
};

// A variable has one place, as functions are common to kernels: the lowest that is free in all its
// users. Those with most users go first, which leaves fewest gaps. Returns the largest size.
uint64_t place(std::vector<Variable>& variables, Program& program) {
    llvm::stable_sort(variables, [](const Variable& a, const Variable& b) {
        return a.users.size() > b.users.size();
    });
    const DataLayout& layout = program.module.getDataLayout();
    DenseMap<const Kernel*, uint64_t> ends;
    for (Variable& variable : variables) {
        for (const Kernel* user : variable.users) {
            variable.offset = std::max(variable.offset, ends[user]);
        }
        variable.offset = alignTo(variable.offset, layout.getPreferredAlign(variable.global));
        for (const Kernel* user : variable.users) {
            ends[user] = variable.offset + layout.getTypeAllocSize(variable.global->getValueType());
        }
    }
    uint64_t largest = 0;
    for (Kernel& kernel : program.kernels) {
        const uint64_t size = alignTo(ends[&kernel], VNPU_SHARED_ALIGNMENT);
        kernel.shared_size = std::min<uint64_t>(size, VNPU_SHARED_SIZE_OF_MODULE - 1);
        largest = std::max(largest, size);
    }
    return largest;
}

Constant* part_of(GlobalVariable& block, uint64_t offset) {
    LLVMContext& context = block.getContext();
    return ConstantExpr::getGetElementPtr(Type::getInt8Ty(context), &block,
                                          ConstantInt::get(Type::getInt64Ty(context), offset));
}

// llvm.threadlocal.address takes only a whole variable, and a thread never changes its tp.
void use_directly(GlobalVariable& variable) {
    for (User* user : make_early_inc_range(variable.users())) {
        if (auto* call = dyn_cast<IntrinsicInst>(user);
            call && call->getIntrinsicID() == Intrinsic::threadlocal_address) {
            call->replaceAllUsesWith(&variable);
            call->eraseFromParent();
        }
    }
}

// Dynamic shared memory starts where the kernel's static ends. A function that is not inlined may
// serve several kernels, so it finds the address in gp, where each of them puts it.
void place_dynamic_start(GlobalVariable& start, const std::vector<Kernel*>& users,
                         GlobalVariable& block) {
    Type* pointer = start.getType();
    const auto at_top_of = [](Function& function) {
        return function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
    };
    convertUsersOfConstantsToInstructions({&start});
    bool needs_register = false;
    for (Use& use : make_early_inc_range(start.uses())) {
        auto* instruction = dyn_cast<Instruction>(use.getUser());
        if (!instruction) {
            continue;
        }
        Function& function = *instruction->getFunction();
        const auto owner = find_if(users, [&](Kernel* user) { return user->entry == &function; });
        if (owner != users.end()) {
            use.set(part_of(block, (*owner)->shared_size));
        } else {
            auto* read = InlineAsm::get(FunctionType::get(pointer, false), "mv $0, gp", "=r", true);
            use.set(CallInst::Create(read, "", at_top_of(function)));
            needs_register = true;
        }
    }
    if (needs_register) {
        auto* write =
            InlineAsm::get(FunctionType::get(Type::getVoidTy(start.getContext()), {pointer}, false),
                           "mv gp, $0", "r,~{memory}", true);
        for (Kernel* user : users) {
            CallInst::Create(write, {part_of(block, user->shared_size)}, "",
                             at_top_of(*user->entry));
        }
    }
}

}  // namespace

bool may_call_back(const Function& function) {
    return function.isDeclaration() && !function.isIntrinsic() &&
           !function.hasFnAttribute(Attribute::NoCallback);
}

void lay_out_shared_memory(Program& program) {
    Module& module = program.module;
    if (must_leave_to_linker(program)) {
        return;
    }
    std::vector<Variable> variables;
    for (GlobalVariable& global : module.globals()) {
        if (global.isThreadLocal()) {
            variables.push_back({&global});
        }
    }
    for (Kernel& kernel : program.kernels) {
        kernel.shared_size = 0;
    }
    if (variables.empty()) {
        return;
    }
    for (Kernel& kernel : program.kernels) {
        const Search search(program, *kernel.entry);
        for (Variable& variable : variables) {
            if (search.reaches(variable.global)) {
                variable.users.push_back(&kernel);
            }
        }
    }

    std::vector<Variable> statics;
    copy_if(variables, std::back_inserter(statics),
            [](const Variable& variable) { return !is_dynamic_start(*variable.global); });
    Type* bytes = ArrayType::get(Type::getInt8Ty(module.getContext()), place(statics, program));
    auto* block = new GlobalVariable(module, bytes, false, GlobalValue::InternalLinkage,
                                     Constant::getNullValue(bytes), shared_block, nullptr,
                                     GlobalValue::LocalExecTLSModel);
    Align alignment(VNPU_SHARED_ALIGNMENT);

    removeFromUsedLists(module, [](Constant* used) { return used->isThreadDependent(); });
    for (const Variable& variable : variables) {
        use_directly(*variable.global);
        if (is_dynamic_start(*variable.global)) {
            place_dynamic_start(*variable.global, variable.users, *block);
        }
    }
    for (const Variable& variable : statics) {
        alignment = std::max(alignment, variable.global->getAlign().valueOrOne());
        block->copyMetadata(variable.global, variable.offset);  // for the debugger
        variable.global->replaceAllUsesWith(part_of(*block, variable.offset));
        variable.global->eraseFromParent();
    }
    block->setAlignment(alignment);
}

}  // namespace vnpu::helper
