// SPDX-License-Identifier: MIT
#include "compiler/helper/passes.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>

#include <vnpu/kernel/abi.h>

#include "compiler/helper/backend.h"

namespace vnpu::helper {
namespace {

using namespace llvm;

// A variable's type is fixed, so one that changes size has to be made anew.
GlobalVariable* replace(GlobalVariable& old, Constant* contents) {
    auto* variable = new GlobalVariable(*old.getParent(), contents->getType(), true,
                                        old.getLinkage(), contents, "", &old);
    variable->copyAttributesFrom(&old);
    variable->copyMetadata(&old, 0);
    variable->takeName(&old);
    old.replaceAllUsesWith(variable);
    old.eraseFromParent();
    return variable;
}

// The caller checks names, sizes and types, against the records in the linked code.
void specialise(Program& program) {
    Module& module = program.module;
    for (const auto& [name, bytes] : program.constants) {
        if (GlobalVariable* weak = module.getNamedGlobal(VNPU_SPECIALIZATION_PREFIX + name)) {
            replace(*weak, ConstantDataArray::getString(module.getContext(), bytes, false))
                ->setLinkage(GlobalValue::ExternalLinkage);
        }
    }
}

// clang has optimised each source, so there is more to gain only from what it could not see.
void optimise_whole(Program& program) {
    if (program.is_merged || !program.constants.empty()) {
        optimise(program.module, program.target);
    }
}

enum RecordField : unsigned { record_size, argument_count, entry, name, arguments, field_count };

// The record's fields, if it is a vnpu_kernel_record.
const ConstantStruct* fields_of(const GlobalVariable& record) {
    const auto* fields = dyn_cast_or_null<ConstantStruct>(
        record.hasInitializer() ? record.getInitializer() : nullptr);
    const bool fits = fields && fields->getNumOperands() == field_count &&
                      isa<ConstantInt>(fields->getOperand(argument_count)) &&
                      isa<Function>(fields->getOperand(entry));
    return fits ? fields : nullptr;
}

void find_kernels(Program& program) {
    for (GlobalVariable& record : program.module.globals()) {
        if (record.getSection() != VNPU_KERNEL_SECTION) {
            continue;
        }
        if (const ConstantStruct* fields = fields_of(record)) {
            program.kernels.push_back(
                {&record, cast<Function>(fields->getOperand(entry)), VNPU_SHARED_SIZE_OF_MODULE});
        } else {
            program.has_unseen_code = true;
        }
    }
}

Constant* address_of(Module& module, Constant* contents, Align alignment) {
    auto* variable = new GlobalVariable(module, contents->getType(), true,
                                        GlobalValue::PrivateLinkage, contents, "vnpu.details");
    variable->setUnnamedAddr(GlobalValue::UnnamedAddr::Global);
    variable->setAlignment(alignment);
    return variable;
}

// An array of vnpu_argument_details, or null if the front end has described nothing.
Constant* details_of(Function& kernel, uint64_t count) {
    Module& module = *kernel.getParent();
    LLVMContext& context = module.getContext();
    const auto operand = [&](const char* list, unsigned index) -> Metadata* {
        const MDNode* node = kernel.getMetadata(list);
        return node && index < node->getNumOperands() ? node->getOperand(index).get() : nullptr;
    };
    const auto text = [&](const char* list, unsigned index) {
        const auto* value = dyn_cast_or_null<MDString>(operand(list, index));
        return address_of(module,
                          ConstantDataArray::getString(context, value ? value->getString() : ""),
                          Align());
    };
    const auto number = [&](const char* list, unsigned index) {
        const auto* value = mdconst::dyn_extract_or_null<ConstantInt>(operand(list, index));
        return ConstantInt::get(Type::getInt32Ty(context), value ? value->getLimitedValue() : 0);
    };

    const MDNode* spaces = kernel.getMetadata(argument_address_spaces);
    if (count == 0 || !spaces || spaces->getNumOperands() != count) {
        return ConstantPointerNull::get(PointerType::get(context, 0));
    }
    std::vector<Constant*> details;
    details.reserve(count);
    for (unsigned index = 0; index < count; ++index) {
        details.push_back(ConstantStruct::getAnon(
            {text(argument_names, index), text(argument_types, index),
             number(argument_kinds, index), number(argument_address_spaces, index)}));
    }
    return address_of(module,
                      ConstantArray::get(ArrayType::get(details[0]->getType(), count), details),
                      Align::Of<vnpu_argument_details>());
}

// Makes each vnpu_kernel_record a vnpu_linked_kernel_record.
void describe_kernels(Program& program) {
    const auto word = [&](uint32_t value) {
        return ConstantInt::get(Type::getInt32Ty(program.module.getContext()), value);
    };
    for (Kernel& kernel : program.kernels) {
        const ConstantStruct& fields = *fields_of(*kernel.record);
        auto* count = cast<ConstantInt>(fields.getOperand(argument_count));
        kernel.record = replace(
            *kernel.record,
            ConstantStruct::getAnon({word(sizeof(vnpu_linked_kernel_record)), count, kernel.entry,
                                     fields.getOperand(name), fields.getOperand(arguments),
                                     word(kernel.shared_size), word(sizeof(vnpu_argument_details)),
                                     details_of(*kernel.entry, count->getLimitedValue())}));
        kernel.record->setAlignment(Align::Of<vnpu_linked_kernel_record>());
    }
}

}  // namespace

void run_passes(Program& program) {
    // Shared memory comes after the optimiser, so that what only dead code uses takes no room.
    for (const auto pass :
         {specialise, optimise_whole, find_kernels, lay_out_shared_memory, describe_kernels}) {
        pass(program);
    }
}

}  // namespace vnpu::helper
