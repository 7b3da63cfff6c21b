// SPDX-License-Identifier: MIT
#pragma once

#include <utility>

#include <vnpu/runtime/error.hpp>

namespace vnpu {

// The base of the wrapper's classes: a C handle that is either owned or borrowed.
template <typename Derived, typename Raw, auto destroy>
class Handle {
public:
    static Derived borrow(Raw raw) noexcept {
        Derived object;
        object.raw_ = raw;
        return object;
    }

    static Derived adopt(Raw raw) noexcept {
        Derived object = borrow(raw);
        object.owned_ = true;
        return object;
    }

    Handle() = default;
    Handle(Handle&& other) noexcept { *this = std::move(other); }
    Handle& operator=(Handle&& other) noexcept {
        if (this != &other) {
            reset();
            raw_ = std::exchange(other.raw_, nullptr);
            owned_ = other.owned_;
        }
        return *this;
    }
    ~Handle() { reset(); }

    Raw get() const noexcept { return raw_; }
    operator Raw() const noexcept { return raw_; }

    Raw release() noexcept { return std::exchange(raw_, nullptr); }

    void reset() noexcept {
        if (raw_ && owned_) {
            destroy(raw_);
        }
        raw_ = nullptr;
    }

protected:
    // Where a constructor's C call stores the handle that this object will own.
    Raw* receive() noexcept {
        owned_ = true;
        return &raw_;
    }

private:
    Raw raw_ = nullptr;
    bool owned_ = false;
};

namespace detail {

// Calls a C function whose last parameter is its result.
template <typename Result, typename Function, typename... Arguments>
Result get(Function function, Arguments... arguments) {
    Result result{};
    if constexpr (requires { result.struct_size; }) {
        result.struct_size = sizeof result;
    }
    check(function(arguments..., &result));
    return result;
}

}  // namespace detail
}  // namespace vnpu
