//! The ways into translated code and out of it.

use std::arch::naked_asm;
use std::mem::offset_of;

use crate::POLL_INTERVAL;
use crate::translator::abi::{Callee, Context, Header, Stage, Staged, frame, serve};

/// Round to nearest, flush denormals, mask all exceptions. The sticky flags are set too, since a CPU may stall when it
/// first raises one.
static CONTROL_WORD: u32 = 0x9fff;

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
        ".irp saved, rbp, rbx, r12, r13, r14, r15",
        "push \\saved",
        ".endr",
        "mov rax, rsp",
        "sub rsp, {size}",
        "and rsp, -32",
        "mov [rsp + {caller_stack}], rax",
        "stmxcsr [rsp + {caller_control_word}]",
        "ldmxcsr [rip + {control_word}]",
        "mov rbp, rdi",
        "mov [rsp + {warps_left}], esi",
        // Word by word, as the caller has just written them so.
        ".irp offset, 0, 8, 16, 24",
        "mov rax, [rdx + \\offset]",
        "mov [rsp + {arguments} + \\offset], rax",
        ".endr",
        "mov [rsp + {after_return}], rcx",
        "mov [rsp + {caller}], r8",
        "mov dword ptr [rsp + {polls_left}], {poll_interval}",
        "lea rax, [rip + 5f]",
        "mov [rsp + {serve_address}], rax",
        "lea rax, [rip + {invoke}]",
        "mov [rsp + {invoke_address}], rax",
        "2:",
        "call [rbp + {resume}]",
        "mov eax, 1",
        "dec dword ptr [rsp + {warps_left}]",
        "jnz 4f",
        "3:",
        "ldmxcsr [rsp + {caller_control_word}]",
        "mov rsp, [rsp + {caller_stack}]",
        ".irp saved, r15, r14, r13, r12, rbx, rbp",
        "pop \\saved",
        ".endr",
        "vzeroupper",
        "ret",
        "4:",
        "mov rax, [rsp + {after_return}]",
        "mov [rbp + {resume}], rax",
        "inc qword ptr [rbp + {warp}]",
        "mov rbp, [rbp + {next}]",
        "jmp 2b",
        // A request, in `eax`. Two return addresses lie below the context, and then 592 bytes of saved registers.
        "5:",
        ".irp saved, rcx, rdx, rsi, rdi, r8, r9, r10, r11",
        "push \\saved",
        ".endr",
        "sub rsp, 528",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "vmovaps [rsp + 32 * \\n], ymm\\n",
        ".endr",
        "vzeroupper",
        "lea rdi, [rsp + 608]",
        "mov esi, eax",
        "ldmxcsr [rdi + {caller_control_word}]",
        "call {serve}",
        "ldmxcsr [rip + {control_word}]",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "vmovaps ymm\\n, [rsp + 32 * \\n]",
        ".endr",
        "add rsp, 528",
        ".irp saved, r11, r10, r9, r8, rdi, rsi, rdx, rcx",
        "pop \\saved",
        ".endr",
        "test al, al",
        "jz 6f",
        "ret",
        "6:",
        "add rsp, 16",
        "jmp 3b",
        size = const size_of::<Context>(),
        arguments = const offset_of!(Context, arguments),
        serve_address = const offset_of!(Context, serve),
        polls_left = const offset_of!(Context, polls_left),
        warps_left = const offset_of!(Context, warps_left),
        after_return = const offset_of!(Context, after_return),
        caller = const offset_of!(Context, caller),
        caller_stack = const offset_of!(Context, caller_stack),
        caller_control_word = const offset_of!(Context, caller_control_word),
        resume = const frame::RESUME,
        next = const frame::NEXT,
        warp = const frame::WARP,
        poll_interval = const POLL_INTERVAL,
        control_word = sym CONTROL_WORD,
        serve = sym serve,
        invoke = sym invoke,
        invoke_address = const offset_of!(Context, invoke),
    )
}

/// Called from translated code. It makes a frame and a context on the stack. The context has what a request needs to
/// abort the outermost routine, and counts polls on its behalf.
#[unsafe(naked)]
unsafe extern "C" fn invoke() {
    naked_asm!(
        // Two return addresses lie below the caller's context.
        "lea rcx, [rsp + 16]",
        "mov rdx, [rcx + {staged} + {stage_b}]",
        "push rbp",
        "sub rsp, 8",
        "sub rsp, [rdx + {frame_bytes}]",
        "mov rbp, rsp",
        "mov qword ptr [rbp + {warp}], 0",
        "sub rsp, {size}",
        "mov [rsp + {after_return}], rcx",
        ".irp offset, 0, 8, 16, 24",
        "mov rax, [rcx + {staged} + \\offset]",
        "mov [rsp + {arguments} + \\offset], rax",
        ".endr",
        ".irp offset, {serve}, {caller}, {caller_stack}, {invoke}",
        "mov rax, [rcx + \\offset]",
        "mov [rsp + \\offset], rax",
        ".endr",
        ".irp offset, {polls_left}, {caller_control_word}",
        "mov eax, [rcx + \\offset]",
        "mov [rsp + \\offset], eax",
        ".endr",
        "call [rdx + {code}]",
        "mov rcx, [rsp + {after_return}]",
        "mov eax, [rsp + {polls_left}]",
        "mov [rcx + {polls_left}], eax",
        "lea rsp, [rcx - 24]",
        "pop rbp",
        "ret",
        size = const size_of::<Context>(),
        staged = const offset_of!(Context, staged),
        stage_b = const Stage::B as usize * size_of::<Staged>(),
        arguments = const offset_of!(Context, arguments),
        serve = const offset_of!(Context, serve),
        invoke = const offset_of!(Context, invoke),
        polls_left = const offset_of!(Context, polls_left),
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
    naked_asm!("mov rbp, [rbp + {next}]", "jmp [rbp + {resume}]", next = const frame::NEXT, resume = const frame::RESUME)
}
