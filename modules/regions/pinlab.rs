// SPDX-License-Identifier: MIT
//! Marks a measured region, as pinlab.h does. Copy this file into your crate, and declare `mod pinlab;`.

use std::ffi::CStr;

/// Counts all that `work` does under `name`. Outside pinlab's `exact` back end it only runs it.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[inline(always)]
pub fn region<T>(name: &CStr, work: impl FnOnce() -> T) -> T {
    use std::arch::asm;

    // The counter cannot fault a page in, so the name is read here first.
    for letter in name.to_bytes_with_nul() {
        unsafe { std::ptr::read_volatile(letter) };
    }
    #[cfg(target_arch = "x86_64")]
    unsafe { asm!("nop dword ptr [rax + rax + 0x504c0001]", in("rax") name.as_ptr()) };
    #[cfg(target_arch = "aarch64")]
    unsafe { asm!("movz xzr, 0x504c, lsl 16", in("x0") name.as_ptr()) };
    let result = std::hint::black_box(work());
    #[cfg(target_arch = "x86_64")]
    unsafe { asm!("nop dword ptr [rax + rax + 0x504c0002]", in("rax") name.as_ptr()) };
    #[cfg(target_arch = "aarch64")]
    unsafe { asm!("movz xzr, 0x504c, lsl 32", in("x0") name.as_ptr()) };
    result
}

/// On this architecture it only runs `work`.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
#[inline(always)]
pub fn region<T>(_name: &CStr, work: impl FnOnce() -> T) -> T {
    work()
}
