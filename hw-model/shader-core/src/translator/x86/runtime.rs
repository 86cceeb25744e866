//! Enters translated code, switches between its warps, and serves its requests.

use std::any::Any;
use std::arch::naked_asm;
use std::mem::offset_of;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use tuff_isa::{Elem, LANES, Op, eval};

use crate::{Abort, Host, POLL_INTERVAL};

/// Round to nearest, flush denormals, mask all exceptions. The sticky flags are set too, since a CPU may stall when it
/// first raises one.
static CONTROL_WORD: u32 = 0x9fff;

/// The start of a warp's frame. Scratch memory and spill slots follow.
#[repr(C, align(32))]
struct Header {
    resume: usize,
    next: *mut Header,
    warp: u64,
}

/// Offsets from `rbp`.
pub mod frame {
    use super::{Header, offset_of};

    pub const RESUME: i32 = offset_of!(Header, resume) as i32;
    pub const NEXT: i32 = offset_of!(Header, next) as i32;
    pub const WARP: i32 = offset_of!(Header, warp) as i32;
    pub const SCRATCH: i32 = size_of::<Header>() as i32;
}

/// Eight lanes in a row: of 64 bits for such elements, else of 32 bits.
type Staged = [u32; 2 * LANES];

/// Where operands and results of requests and of lane loops lie.
#[derive(Clone, Copy)]
pub enum Stage {
    A,
    B,
    C,
    Result,
}

impl Stage {
    pub fn offset(self) -> i32 {
        context::at(offset_of!(Context, staged)) + self as i32 * size_of::<Staged>() as i32
    }
}

/// What `enter` keeps on the stack, for all warps of a run.
#[repr(C, align(32))]
struct Context {
    own: [u32; LANES],
    arguments: [u64; 4],
    serve: usize,
    polls_left: u32,
    warps_left: u32,
    /// In the context of an invoked routine, that of its caller.
    after_return: usize,
    caller: *mut Caller<'static>,
    caller_stack: usize,
    caller_control_word: u32,
    invoke: usize,
    padding: u64,
    staged: [Staged; 4],
}

/// Offsets from `rsp`, which in translated code points at a return address and then the context.
pub mod context {
    use super::{Context, offset_of};

    pub(super) const fn at(offset: usize) -> i32 {
        (size_of::<usize>() + offset) as i32
    }

    /// A vector's worth for any one instruction's own use.
    pub const OWN: i32 = at(offset_of!(Context, own));
    pub const ARGUMENTS: i32 = at(offset_of!(Context, arguments));
    /// The address to call with a request in `eax`. The call keeps all other registers.
    pub const SERVE: i32 = at(offset_of!(Context, serve));
    /// The address to call to run the routine in stage B, with the arguments in stage A. It keeps no register.
    pub const INVOKE: i32 = at(offset_of!(Context, invoke));
    pub const POLLS_LEFT: i32 = at(offset_of!(Context, polls_left));
}

#[derive(Clone, Copy)]
pub enum Request {
    Poll,
    /// The service in stage B, with the argument in stage A.
    Call,
    /// The same, with the service and the argument in the context's own words. The answer replaces the argument.
    PureCall,
    /// A lanewise instruction that has no translation of its own.
    Evaluate {
        op: Op,
        result: Elem,
        source: Elem,
    },
}

impl Request {
    pub fn encode(self) -> i32 {
        match self {
            Request::Poll => 0,
            Request::Call => 1,
            Request::PureCall => 3,
            Request::Evaluate { op, result, source } => {
                i32::from_le_bytes([2, op as u8, result as u8, source as u8])
            }
        }
    }

    fn decode(word: i32) -> Request {
        match word.to_le_bytes().map(usize::from) {
            [0, ..] => Request::Poll,
            [1, ..] => Request::Call,
            [3, ..] => Request::PureCall,
            [_, op, result, source] => {
                Request::Evaluate { op: Op::ALL[op], result: Elem::ALL[result], source: Elem::ALL[source] }
            }
        }
    }
}

struct Caller<'a> {
    host: &'a mut dyn Host,
    /// A panic of the host, kept until translated code is off the stack.
    panic: Option<Box<dyn Any + Send>>,
}

/// `count` frames, `stride` bytes apart: one for each warp, or one that all use in turn.
pub struct Ring {
    pub first: *mut u8,
    pub count: usize,
    pub stride: usize,
}

/// # Safety
/// `entry` must be translated code that fits the ring's frames, and whose accesses are valid. There must be a warp.
#[inline]
pub unsafe fn run(
    entry: usize,
    ring: Ring,
    warps: u32,
    arguments: [u64; 4],
    host: &mut dyn Host,
) -> Result<(), Abort> {
    let header = |index: usize| ring.first.wrapping_add(index * ring.stride).cast::<Header>();
    for warp in 0..ring.count {
        let next = header(if warp + 1 == ring.count { 0 } else { warp + 1 });
        // SAFETY: each frame starts with room for an aligned header.
        unsafe { header(warp).write(Header { resume: entry, next, warp: warp as u64 }) };
    }
    let after_return = if ring.count == 1 { entry } else { pass_on as *const () as usize };
    let mut caller = Caller { host, panic: None };
    // SAFETY: the caller's promise, and the ring is closed.
    let is_complete = unsafe { enter(header(0), warps, &arguments, after_return, (&raw mut caller).cast()) };
    match caller.panic {
        Some(panic) => resume_unwind(panic),
        None => is_complete.then_some(()).ok_or(Abort),
    }
}

/// Runs the ring until `warps` returns have been counted. A frame whose warp has returned next resumes at
/// `after_return`, with the next warp index.
#[unsafe(naked)]
unsafe extern "sysv64" fn enter(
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
        // A request. Two return addresses lie below the context, and then 592 bytes of saved registers.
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

/// What `invoke` is given.
#[repr(C)]
pub struct Callee {
    pub code: usize,
    /// A multiple of 32.
    pub frame_bytes: usize,
}

/// Called from translated code. It makes a frame and a context on the stack. The context has what a request needs to
/// abort the outermost routine, and counts polls on its behalf.
#[unsafe(naked)]
unsafe extern "sysv64" fn invoke() {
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
unsafe extern "sysv64" fn pass_on() {
    naked_asm!("mov rbp, [rbp + {next}]", "jmp [rbp + {resume}]", next = const frame::NEXT, resume = const frame::RESUME)
}

/// Gives whether the routine goes on. The context stays a pointer, since parts of it are never initialised.
unsafe extern "sysv64" fn serve(context: *mut Context, request: i32) -> bool {
    // SAFETY: `enter` has set the caller, which outlives the run.
    let caller = unsafe { &mut *(*context).caller };
    // SAFETY: translated code has staged each lane that its request reads, and the context is this thread's alone.
    let read = |stage: Stage, is_wide: bool, lane: usize| unsafe {
        let staged = &raw const (*context).staged[stage as usize];
        if is_wide {
            staged.cast::<u64>().add(lane).read()
        } else {
            staged.cast::<u32>().add(lane).read().into()
        }
    };
    // SAFETY: the lane lies within the context.
    let write = |is_wide: bool, lane: usize, bits: u64| unsafe {
        let staged = &raw mut (*context).staged[Stage::Result as usize];
        if is_wide {
            staged.cast::<u64>().add(lane).write(bits)
        } else {
            staged.cast::<u32>().add(lane).write(bits as u32)
        }
    };
    let outcome = catch_unwind(AssertUnwindSafe(|| match Request::decode(request) {
        Request::Poll => {
            // SAFETY: as above.
            unsafe { (*context).polls_left = POLL_INTERVAL };
            caller.host.poll()
        }
        Request::Call => {
            let answer = caller.host.call(read(Stage::B, false, 0) as u32, read(Stage::A, true, 0));
            answer.map(|bits| write(true, 0, bits))
        }
        // SAFETY: translated code has written both words, and the context is this thread's alone.
        Request::PureCall => unsafe {
            let own = (&raw mut (*context).own).cast::<u64>();
            caller.host.call(own.add(1).cast::<u32>().read(), own.read()).map(|answer| own.write(answer))
        },
        Request::Evaluate { op, result, source } => {
            for lane in 0..LANES {
                let mut args = [0; 3];
                for (arg, stage) in
                    args.iter_mut().zip([Stage::A, Stage::B, Stage::C]).take(op.info().operands.len())
                {
                    *arg = read(stage, source.bits() == 64, lane);
                }
                write(result.bits() == 64, lane, eval::lane(op, result, source, args, 0));
            }
            Ok(())
        }
    }));
    outcome.map_err(|panic| caller.panic = Some(panic)) == Ok(Ok(()))
}
