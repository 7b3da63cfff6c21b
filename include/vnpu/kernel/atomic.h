// SPDX-License-Identifier: MIT
// Sequentially consistent atomics on naturally aligned values, in shared or device memory. Those
// that modify a value return the old one.
#pragma once

namespace vnpu::kernel {

namespace detail {

// Lets `atomic_add(&unsigned_counter, 1)` take its type from the pointer alone.
template <typename T>
struct Operand {
    using Type = T;
};

}  // namespace detail

template <typename T>
inline T atomic_load(const T* address) {
    T value;
    __atomic_load(address, &value, __ATOMIC_SEQ_CST);
    return value;
}

template <typename T>
inline void atomic_store(T* address, typename detail::Operand<T>::Type value) {
    __atomic_store(address, &value, __ATOMIC_SEQ_CST);
}

template <typename T>
inline T atomic_exchange(T* address, typename detail::Operand<T>::Type value) {
    T old;
    __atomic_exchange(address, &value, &old, __ATOMIC_SEQ_CST);
    return old;
}

// Stores `desired` if the bits at `address` are those of `expected`.
template <typename T>
inline T atomic_compare_exchange(T* address, typename detail::Operand<T>::Type expected,
                                 typename detail::Operand<T>::Type desired) {
    __atomic_compare_exchange(address, &expected, &desired, false, __ATOMIC_SEQ_CST,
                              __ATOMIC_SEQ_CST);
    return expected;
}

// Integers, float and double.
template <typename T>
inline T atomic_add(T* address, typename detail::Operand<T>::Type value) {
    return __atomic_fetch_add(address, value, __ATOMIC_SEQ_CST);
}

template <typename T>
inline T atomic_min(T* address, typename detail::Operand<T>::Type value) {
    return __atomic_fetch_min(address, value, __ATOMIC_SEQ_CST);
}

template <typename T>
inline T atomic_max(T* address, typename detail::Operand<T>::Type value) {
    return __atomic_fetch_max(address, value, __ATOMIC_SEQ_CST);
}

template <typename T>
inline T atomic_and(T* address, typename detail::Operand<T>::Type value) {
    return __atomic_fetch_and(address, value, __ATOMIC_SEQ_CST);
}

template <typename T>
inline T atomic_or(T* address, typename detail::Operand<T>::Type value) {
    return __atomic_fetch_or(address, value, __ATOMIC_SEQ_CST);
}

template <typename T>
inline T atomic_xor(T* address, typename detail::Operand<T>::Type value) {
    return __atomic_fetch_xor(address, value, __ATOMIC_SEQ_CST);
}

// Orders this thread's earlier accesses before its later ones, as other tiles see them.
inline void memory_fence() {
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

}  // namespace vnpu::kernel
