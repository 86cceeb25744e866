//! The ways into translated code and out of it. The registers' roles are named in [`super::encoder`].

use std::arch::naked_asm;
use std::mem::offset_of;

use crate::POLL_INTERVAL;
use crate::translator::abi::{Callee, Context, Header, Stage, Staged, frame, serve};

/// Round to nearest, flush f32 and f64 denormals, keep those of f16, and trap nothing.
const CONTROL_WORD: u32 = 1 << 24;

/// The first factor turns bytes of 255 into bytes of 1, and the second brings the bit of byte `i` to place `56 + i`.
const MASK_MULTIPLIER: u64 = 0x0101_0101_0101_0101u64.wrapping_neg().wrapping_mul(0x0102_0408_1020_4080);

/// Runs the ring until `warps` returns have been counted. A frame whose warp has returned next resumes at
/// `after_return`, with the next warp index.
#[unsafe(naked)]
pub unsafe extern "C" fn enter(
    first: *mut Header,
    warps: u32,
    arguments: &[u64; 4],
    after_return: usize,
    caller: *mut (),
) -> bool {
    naked_asm!(
        ".macro tuff_kept access",
        "\\access x19, x20, [sp, 16]",
        "\\access x21, x22, [sp, 32]",
        "\\access x23, x24, [sp, 48]",
        "\\access x25, x26, [sp, 64]",
        "\\access x27, x28, [sp, 80]",
        "\\access d8, d9, [sp, 96]",
        "\\access d10, d11, [sp, 112]",
        "\\access d12, d13, [sp, 128]",
        "\\access d14, d15, [sp, 144]",
        ".endm",
        ".macro tuff_values access",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 30",
        "\\access x\\n, [sp, 480 + 8 * \\n]",
        ".endr",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29",
        "\\access q\\n, [sp, 16 * \\n]",
        ".endr",
        ".endm",
        "stp x29, x30, [sp, -160]!",
        "mov x29, sp",
        "tuff_kept stp",
        "sub x9, sp, {size}",
        "and sp, x9, -32",
        "mov x25, sp",
        "str x29, [x25, {caller_stack}]",
        "mrs x9, fpcr",
        "str w9, [x25, {caller_control_word}]",
        "mov x9, {control_word}",
        "msr fpcr, x9",
        // Another core may have written the code, at addresses from which this one has fetched before.
        "isb",
        "mov x28, x0",
        "str w1, [x25, {warps_left}]",
        "ldp q0, q1, [x2]",
        "stp q0, q1, [x25, {arguments}]",
        "str x3, [x25, {after_return}]",
        "str x4, [x25, {caller}]",
        "mov w24, {poll_interval}",
        ".irp shift, 0, 16, 32, 48",
        "movk x22, ({mask_multiplier} >> \\shift) & 0xffff, lsl \\shift",
        ".endr",
        "adr x9, 5f",
        "str x9, [x25, {serve_address}]",
        "adrp x9, {invoke}",
        "add x9, x9, :lo12:{invoke}",
        "str x9, [x25, {invoke_address}]",
        "adr x23, 6f",
        "2:",
        "ldr x16, [x28, {resume}]",
        "blr x16",
        "6:",
        "ldr w9, [x25, {warps_left}]",
        "subs w9, w9, 1",
        "b.ne 4f",
        "mov w0, 1",
        "3:",
        "ldr w9, [x25, {caller_control_word}]",
        "msr fpcr, x9",
        "ldr x9, [x25, {caller_stack}]",
        "mov sp, x9",
        "tuff_kept ldp",
        "ldp x29, x30, [sp], 160",
        "ret",
        "4:",
        "str w9, [x25, {warps_left}]",
        "ldr x9, [x25, {after_return}]",
        "str x9, [x28, {resume}]",
        "ldr x9, [x28, {warp}]",
        "add x9, x9, 1",
        "str x9, [x28, {warp}]",
        "ldr x28, [x28, {next}]",
        "b 2b",
        // A request, in `w17`.
        "5:",
        "sub sp, sp, 736",
        "tuff_values str",
        "str w24, [x25, {polls_left}]",
        "ldr w9, [x25, {caller_control_word}]",
        "msr fpcr, x9",
        "mov x0, x25",
        "mov w1, w17",
        "bl {serve}",
        "ands w0, w0, 1",
        "b.eq 3b",
        "mov x9, {control_word}",
        "msr fpcr, x9",
        // The answer may be a new routine to invoke.
        "isb",
        "ldr w24, [x25, {polls_left}]",
        "tuff_values ldr",
        "add sp, sp, 736",
        "ret",
        ".purgem tuff_kept",
        ".purgem tuff_values",
        size = const size_of::<Context>(),
        arguments = const offset_of!(Context, arguments),
        serve_address = const offset_of!(Context, serve),
        polls_left = const offset_of!(Context, polls_left),
        warps_left = const offset_of!(Context, warps_left),
        after_return = const offset_of!(Context, after_return),
        caller = const offset_of!(Context, caller),
        caller_stack = const offset_of!(Context, caller_stack),
        caller_control_word = const offset_of!(Context, caller_control_word),
        invoke_address = const offset_of!(Context, invoke),
        resume = const frame::RESUME,
        next = const frame::NEXT,
        warp = const frame::WARP,
        poll_interval = const POLL_INTERVAL,
        control_word = const CONTROL_WORD,
        mask_multiplier = const MASK_MULTIPLIER,
        serve = sym serve,
        invoke = sym invoke,
    )
}

/// Called from translated code. It makes a frame and a context on the stack. The context has what a request needs to
/// abort the outermost routine.
#[unsafe(naked)]
unsafe extern "C" fn invoke() {
    naked_asm!(
        "stp x30, x23, [sp, -48]!",
        "stp x25, x26, [sp, 16]",
        "stp x27, x28, [sp, 32]",
        "ldr x9, [x25, {staged} + {stage_b}]",
        "ldr x11, [x9, {frame_bytes}]",
        "mov x10, sp",
        "sub x11, x10, x11",
        "and x28, x11, -32",
        "sub sp, x28, {size}",
        "str xzr, [x28, {warp}]",
        "str x10, [sp, {after_return}]",
        "ldp q0, q1, [x25, {staged}]",
        "stp q0, q1, [sp, {arguments}]",
        ".irp offset, {serve}, {caller}, {caller_stack}, {invoke}",
        "ldr x10, [x25, \\offset]",
        "str x10, [sp, \\offset]",
        ".endr",
        "ldr w10, [x25, {caller_control_word}]",
        "str w10, [sp, {caller_control_word}]",
        "mov x25, sp",
        "adr x23, 2f",
        "ldr x16, [x9, {code}]",
        "blr x16",
        "2:",
        "ldr x10, [x25, {after_return}]",
        "mov sp, x10",
        "ldp x25, x26, [sp, 16]",
        "ldp x27, x28, [sp, 32]",
        "ldp x30, x23, [sp], 48",
        "ret",
        size = const size_of::<Context>(),
        staged = const offset_of!(Context, staged),
        stage_b = const Stage::B as usize * size_of::<Staged>(),
        arguments = const offset_of!(Context, arguments),
        serve = const offset_of!(Context, serve),
        invoke = const offset_of!(Context, invoke),
        after_return = const offset_of!(Context, after_return),
        caller = const offset_of!(Context, caller),
        caller_stack = const offset_of!(Context, caller_stack),
        caller_control_word = const offset_of!(Context, caller_control_word),
        warp = const frame::WARP,
        code = const offset_of!(Callee, code),
        frame_bytes = const offset_of!(Callee, frame_bytes),
    )
}

/// Where a warp that has returned resumes while others still meet at barriers.
#[unsafe(naked)]
pub unsafe extern "C" fn pass_on() {
    naked_asm!(
        "ldr x28, [x28, {next}]",
        "ldr x16, [x28, {resume}]",
        "br x16",
        next = const frame::NEXT,
        resume = const frame::RESUME,
    )
}
