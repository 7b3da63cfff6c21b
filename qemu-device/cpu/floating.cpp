// SPDX-License-Identifier: MIT
// The F, D and Zfh extensions, except their loads and stores.
//
// `Bits` is the unsigned type as wide as the instruction's format.
#include <array>
#include <cmath>
#include <limits>
#include <type_traits>

#include "cpu/core.h"
#include "cpu/host_float.h"
#include "cpu/soft_float.h"

namespace vnpu::cpu {
namespace {

using soft::format_of;
using soft::Rounding;

constexpr uint8_t dynamic_rounding = 7;

template <typename Bits>
constexpr bool host_has = sizeof(Bits) >= sizeof(float);

template <typename Bits>
constexpr auto sign_bit = static_cast<Bits>(format_of<Bits>.sign_bit());

template <typename Bits>
Bits operand(const Hart& hart, unsigned number) {
    const auto value = static_cast<Bits>(hart.f[number]);
    return nan_box(value) == hart.f[number] ? value : format_of<Bits>.canonical_nan();
}

// May be a reserved mode.
Rounding rounding_of(const Op* op, const Hart& hart) {
    return static_cast<Rounding>(op->extra == dynamic_rounding ? hart.fcsr >> frm_shift
                                                               : op->extra);
}

// Each operation that rounds is a type whose apply() runs on either kind of arithmetic.

template <typename Bits, bool subtract>
struct Add {
    static auto apply(auto& arithmetic, const Op* op, const Hart& hart) {
        return arithmetic.add(operand<Bits>(hart, op->rs1),
                              operand<Bits>(hart, op->rs2) ^ (subtract ? sign_bit<Bits> : 0));
    }
};

template <typename Bits>
struct Multiply {
    static auto apply(auto& arithmetic, const Op* op, const Hart& hart) {
        return arithmetic.multiply(operand<Bits>(hart, op->rs1), operand<Bits>(hart, op->rs2));
    }
};

template <typename Bits>
struct Divide {
    static auto apply(auto& arithmetic, const Op* op, const Hart& hart) {
        return arithmetic.divide(operand<Bits>(hart, op->rs1), operand<Bits>(hart, op->rs2));
    }
};

template <typename Bits>
struct SquareRoot {
    static auto apply(auto& arithmetic, const Op* op, const Hart& hart) {
        return arithmetic.square_root(operand<Bits>(hart, op->rs1));
    }
};

// The immediate holds rs3.
template <typename Bits, bool negate_product, bool negate_addend>
struct MultiplyAdd {
    static auto apply(auto& arithmetic, const Op* op, const Hart& hart) {
        return arithmetic.multiply_add(
            operand<Bits>(hart, op->rs1) ^ (negate_product ? sign_bit<Bits> : 0),
            operand<Bits>(hart, op->rs2),
            operand<Bits>(hart, op->imm) ^ (negate_addend ? sign_bit<Bits> : 0));
    }
};

template <typename From>
struct Convert {
    static uint64_t apply(soft::Arithmetic& arithmetic, const Op* op, const Hart& hart) {
        return arithmetic.convert(format_of<From>, operand<From>(hart, op->rs1));
    }
    template <typename Bits>
    static bool apply(host::Arithmetic<Bits>& arithmetic, const Op* op, const Hart& hart) {
        if constexpr (host_has<From>) {
            return arithmetic.round(host::value_of(operand<From>(hart, op->rs1)));
        }
        return false;
    }
};

template <typename Integer>
struct FromInteger {
    static uint64_t apply(soft::Arithmetic& arithmetic, const Op* op, const Hart& hart) {
        const auto value = static_cast<Integer>(hart.x[op->rs1]);
        const bool negative = value < Integer{0};
        const auto extended = static_cast<uint64_t>(value);
        return arithmetic.from_integer(negative, negative ? 0 - extended : extended);
    }
    template <typename Bits>
    static bool apply(host::Arithmetic<Bits>& arithmetic, const Op* op, const Hart& hart) {
        const auto value = static_cast<double>(static_cast<Integer>(hart.x[op->rs1]));
        return std::fabs(value) < 0x1p53 && arithmetic.round(value);
    }
};

template <typename Bits, typename Operation>
[[gnu::noinline]] void compute_in_software(Core& core, Op* op, Hart& hart, int64_t budget) {
    soft::Arithmetic arithmetic{format_of<Bits>, rounding_of(op, hart), hart.fcsr};
    if (arithmetic.rounding > Rounding::nearest_away) {
        VNPU_CPU_GOTO(illegal, op);
    }
    hart.f[op->rd] = nan_box(static_cast<Bits>(Operation::apply(arithmetic, op, hart)));
    VNPU_CPU_GOTO(retire, op + 1);
}

template <typename Bits, typename Operation>
[[gnu::flatten]] void compute(Core& core, Op* op, Hart& hart, int64_t budget) {
    if constexpr (host_has<Bits>) {
        host::Arithmetic<Bits> arithmetic{hart.fcsr};
        if (core.host_float_usable && rounding_of(op, hart) == Rounding::nearest_even &&
            Operation::apply(arithmetic, op, hart)) [[likely]] {
            hart.f[op->rd] = nan_box(arithmetic.result);
            VNPU_CPU_GOTO(retire, op + 1);
        }
    }
    VNPU_CPU_GOTO((compute_in_software<Bits, Operation>), op);
}

template <typename Bits, typename Integer>
void to_integer(Core& core, Op* op, Hart& hart, int64_t budget) {
    const soft::Arithmetic arithmetic{format_of<Bits>, rounding_of(op, hart), hart.fcsr};
    if (arithmetic.rounding > Rounding::nearest_away) {
        VNPU_CPU_GOTO(illegal, op);
    }
    using Limits = std::numeric_limits<Integer>;
    const uint64_t value =
        arithmetic.to_integer(operand<Bits>(hart, op->rs1), Limits::min(), Limits::max());
    set_register(hart, op->rd, sign_extend(static_cast<Integer>(value)));
    VNPU_CPU_GOTO(retire, op + 1);
}

// The instructions that do not round tell their variants apart by funct3.
enum SignInjection : uint8_t { sign_copy, sign_negate, sign_xor };
enum Extreme : uint8_t { minimum, maximum };
enum Comparison : uint8_t { less_equal, less, equal };

template <typename Bits, SignInjection injection>
void inject_sign(Core& core, Op* op, Hart& hart, int64_t budget) {
    const Bits a = operand<Bits>(hart, op->rs1);
    const Bits b = operand<Bits>(hart, op->rs2);
    const Bits flip = injection == sign_xor ? b : a ^ (injection == sign_copy ? b : ~b);
    hart.f[op->rd] = nan_box<Bits>(a ^ (flip & sign_bit<Bits>));
    VNPU_CPU_GOTO(retire, op + 1);
}

// Orders as the numbers do, with both zeros equal.
template <typename Bits>
int64_t rank(Bits a) {
    const auto magnitude = static_cast<int64_t>(format_of<Bits>.magnitude(a));
    return format_of<Bits>.is_negative(a) ? -magnitude : magnitude;
}

template <typename Bits>
void raise_if_signalling(Hart& hart, Bits a, Bits b) {
    if (format_of<Bits>.is_signalling(a) || format_of<Bits>.is_signalling(b)) {
        hart.fcsr |= soft::invalid;
    }
}

template <typename Bits, Extreme extreme>
void pick(Core& core, Op* op, Hart& hart, int64_t budget) {
    constexpr soft::Format format = format_of<Bits>;
    const Bits a = operand<Bits>(hart, op->rs1);
    const Bits b = operand<Bits>(hart, op->rs2);
    const bool a_is_lower = rank(a) == rank(b) ? format.is_negative(a) : rank(a) < rank(b);
    Bits result = a_is_lower == (extreme == minimum) ? a : b;
    if (format.is_nan(a) || format.is_nan(b)) [[unlikely]] {
        raise_if_signalling(hart, a, b);
        const Bits other = format.is_nan(a) ? b : a;
        result = format.is_nan(other) ? format.canonical_nan() : other;
    }
    hart.f[op->rd] = nan_box(result);
    VNPU_CPU_GOTO(retire, op + 1);
}

template <typename Bits, Comparison comparison>
void compare(Core& core, Op* op, Hart& hart, int64_t budget) {
    const Bits a = operand<Bits>(hart, op->rs1);
    const Bits b = operand<Bits>(hart, op->rs2);
    bool result =
        rank(a) == rank(b) ? comparison != less : comparison != equal && rank(a) < rank(b);
    if (format_of<Bits>.is_nan(a) || format_of<Bits>.is_nan(b)) [[unlikely]] {
        raise_if_signalling(hart, a, b);
        hart.fcsr |= comparison == equal ? 0 : soft::invalid;
        result = false;
    }
    set_register(hart, op->rd, result ? 1 : 0);
    VNPU_CPU_GOTO(retire, op + 1);
}

// The classes count from negative infinity to positive infinity, and then the NaNs.
unsigned class_of(soft::Format format, uint64_t a) {
    if (format.is_nan(a)) {
        return format.is_signalling(a) ? 8 : 9;
    }
    const uint64_t magnitude = format.magnitude(a);
    const unsigned steps_from_zero = (magnitude != 0) + (magnitude >= format.smallest_normal()) +
                                     (magnitude == format.infinity());
    return format.is_negative(a) ? 3 - steps_from_zero : 4 + steps_from_zero;
}

template <typename Bits>
void classify(Core& core, Op* op, Hart& hart, int64_t budget) {
    set_register(hart, op->rd, 1U << class_of(format_of<Bits>, operand<Bits>(hart, op->rs1)));
    VNPU_CPU_GOTO(retire, op + 1);
}

template <typename Bits>
void move_to_integer(Core& core, Op* op, Hart& hart, int64_t budget) {
    set_register(hart, op->rd, sign_extend(static_cast<Bits>(hart.f[op->rs1])));
    VNPU_CPU_GOTO(retire, op + 1);
}

template <typename Bits>
void move_from_integer(Core& core, Op* op, Hart& hart, int64_t budget) {
    hart.f[op->rd] = nan_box(static_cast<Bits>(hart.x[op->rs1]));
    VNPU_CPU_GOTO(retire, op + 1);
}

template <typename Bits, typename From>
constexpr Handler converter = std::is_same_v<Bits, From> ? nullptr : compute<Bits, Convert<From>>;

template <Handler... handlers>
Handler choose(unsigned index) {
    static constexpr std::array<Handler, sizeof...(handlers)> table = {handlers...};
    return index < table.size() ? table[index] : nullptr;
}

template <typename Bits>
Handler op_fp_handler(Word word) {
    const uint8_t funct3 = word.funct3();
    const uint8_t rs2 = word.rs2();
    switch (word.funct5()) {
    case 0x00:
        return compute<Bits, Add<Bits, false>>;
    case 0x01:
        return compute<Bits, Add<Bits, true>>;
    case 0x02:
        return compute<Bits, Multiply<Bits>>;
    case 0x03:
        return compute<Bits, Divide<Bits>>;
    case 0x04:
        return choose<inject_sign<Bits, sign_copy>, inject_sign<Bits, sign_negate>,
                      inject_sign<Bits, sign_xor>>(funct3);
    case 0x05:
        return choose<pick<Bits, minimum>, pick<Bits, maximum>>(funct3);
    case 0x08:
        return choose<converter<Bits, uint32_t>, converter<Bits, uint64_t>,
                      converter<Bits, uint16_t>>(rs2);
    case 0x0b:
        return choose<compute<Bits, SquareRoot<Bits>>>(rs2);
    case 0x14:
        return choose<compare<Bits, less_equal>, compare<Bits, less>, compare<Bits, equal>>(funct3);
    case 0x18:
        return choose<to_integer<Bits, int32_t>, to_integer<Bits, uint32_t>,
                      to_integer<Bits, int64_t>, to_integer<Bits, uint64_t>>(rs2);
    case 0x1a:
        return choose<compute<Bits, FromInteger<int32_t>>, compute<Bits, FromInteger<uint32_t>>,
                      compute<Bits, FromInteger<int64_t>>, compute<Bits, FromInteger<uint64_t>>>(
            rs2);
    case 0x1c:
        return rs2 == 0 ? choose<move_to_integer<Bits>, classify<Bits>>(funct3) : nullptr;
    case 0x1e:
        return rs2 == 0 ? choose<move_from_integer<Bits>>(funct3) : nullptr;
    default:
        return nullptr;
    }
}

template <typename Bits>
Handler handler_for(Word word) {
    switch (word.opcode()) {
    case Opcode::madd:
        return compute<Bits, MultiplyAdd<Bits, false, false>>;
    case Opcode::msub:
        return compute<Bits, MultiplyAdd<Bits, false, true>>;
    case Opcode::nmsub:
        return compute<Bits, MultiplyAdd<Bits, true, false>>;
    case Opcode::nmadd:
        return compute<Bits, MultiplyAdd<Bits, true, true>>;
    default:
        return op_fp_handler<Bits>(word);
    }
}

}  // namespace

Op decode_floating(Word word) {
    Handler handler = nullptr;
    switch (word.field(25, 2)) {
    case 0:
        handler = handler_for<uint32_t>(word);
        break;
    case 1:
        handler = handler_for<uint64_t>(word);
        break;
    case 2:
        handler = handler_for<uint16_t>(word);
        break;
    default:
        break;
    }
    return make_op(handler, word, word.funct5(), word.funct3());
}

}  // namespace vnpu::cpu
