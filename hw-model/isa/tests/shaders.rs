//! The verifier, and the binary and text forms of shaders.

use tuff_isa::shader::{Capture, Resource, ResourceKind, TessDomain};
use tuff_isa::unit::{Field, MemoryAccess, Space, SystemValue, TextureAccess, TextureOp};
use tuff_isa::{DecodeError, Function, Shader, Stage, passes, verify};

fn access(space: Space, resource: u16, count: u8) -> u64 {
    MemoryAccess { space, resource, count, ..MemoryAccess::default() }.to_bits()
}

/// A fragment shader with output slot 0, a buffer and an image.
fn shader(code: &str) -> Shader {
    Shader {
        stage: Stage::Fragment,
        name: "main\u{1b}[2J".to_owned(),
        function: format!("b0:\n{code}").parse().unwrap(),
        resources: [ResourceKind::Buffer, ResourceKind::Image]
            .map(|kind| Resource { kind, ..Resource::default() })
            .into(),
        outputs: [0].into_iter().collect(),
        ..Shader::default()
    }
}

fn looping_shader() -> Shader {
    let (active, read) = (SystemValue::Active.to_bits(), access(Space::Buffer, 0, 2));
    let mut shader = shader(&format!(
        "  %0: mask = system #{active}
           jump b1(i32(0), f32x8(0.5))
         b1(%1: i32, %2: f32x8):
           %3: f32 = read %0, i32(0), %1 #{read}
           %4: f32 = part %3 #1
           %5: f32x8 = splat %4
           %6: f32x8 = fmul %2, %5
           %7: i32 = iadd %1, i32(8)
           %8: bool = ult %7, i32(0x10000)
           branch %8, b1(%7, %6), b2
         b2 cold:
           export %0, %6
           return"
    ));
    shader.constants = vec![0, u32::MAX];
    shader.sources = vec![("a.frag".to_owned(), 7)];
    shader.tess.domain = Some(TessDomain::Isolines);
    shader.captures = vec![Capture { slot: 3, stream: 1, buffer: 2, offset: 4 }];
    shader.capture_strides[2] = 8;
    shader
}

fn assert_refused(shader: &Shader, reason: &str) {
    let message = verify::shader(shader).expect_err(reason).to_string();
    assert!(message.contains(reason), "{message:?} does not say {reason:?}");
}

#[test]
fn the_binary_form_keeps_everything() {
    assert_eq!(Shader::from_bytes(&looping_shader().to_bytes()), Ok(looping_shader()));
}

#[test]
fn the_text_form_decodes_immediates_and_escapes_the_name() {
    let text = looping_shader().to_string();
    assert!(text.starts_with("; Fragment shader \"main\\u{1b}[2J\"\n"), "{text}");
    assert!(
        text.contains("%0: mask = system ; Active\n")
            && text.contains("space: Buffer, resource: 0, count: 2"),
        "{text}"
    );
    assert_eq!(text.parse::<Function>().unwrap().to_string(), looping_shader().function.to_string());
    let error = "b0:\n %1: i32 = frobnicate".parse::<Function>().unwrap_err();
    assert_eq!(error.to_string(), "line 2 is not understood: \" %1: i32 = frobnicate\"");
}

#[test]
fn truncated_binaries_are_malformed() {
    let bytes = looping_shader().to_bytes();
    for length in 0..bytes.len() {
        assert!(matches!(Shader::from_bytes(&bytes[..length]), Err(DecodeError::Malformed(_))), "{length}");
    }
}

#[test]
fn garbled_binaries_are_refused_or_safe_to_work_on() {
    let (original, mut rng, mut refused) = (looping_shader().to_bytes(), fastrand::Rng::with_seed(1), 0);
    for _ in 0..30_000 {
        let mut bytes = original.clone();
        for _ in 0..rng.usize(1..4) {
            bytes[rng.usize(..original.len())] = rng.u8(..) >> rng.u8(..8);
        }
        match Shader::from_bytes(&bytes) {
            Ok(shader) => {
                let optimised =
                    Shader { function: passes::optimise(shader.function.clone()), ..shader.clone() };
                assert_eq!(verify::shader(&optimised), Ok(()), "{shader}");
            }
            Err(_) => refused += 1,
        }
    }
    assert!((15_000..30_000).contains(&refused), "{refused}");
}

#[test]
fn faults_in_code_are_named() {
    let cases = [
        ("%0: i32 = iadd i32(1)", "wrong number of operands"),
        ("%0: i32 = iadd i32(1), i32x8(1)", "`%0: i32 = iadd i32(1), i32x8(1)`: operand 1 cannot be a i32x8"),
        ("%0: f32 = iadd f32(1.0), f32(1.0)", "its result cannot be a f32"),
        ("%0: bool = ult i32(1), i64(1)", "operand 1 cannot be a i64"),
        ("%0: i64 = bitcast f32(1.0)", "changes the width"),
        ("%0: f32x8 = splat i32(1)", "changes the element"),
        ("%0: i8 = not i8(0x100)", "immediate is out of range"),
        ("%0: i32 = load i64(0)", "a Core instruction is not allowed"),
        ("%0: i32 = getvar", "a Draft instruction is not allowed"),
        ("%0: i32 = not %0", "b0 uses %0 where its definition does not reach"),
        ("%0: i32 = not i32(1)\n %0: i32 = not i32(2)", "%0 is defined twice"),
        ("%0: i32 = param", "%0 is out of place"),
        ("jump b7", "b7 does not exist"),
        ("jump b0", "leads to the entry block"),
        ("return\n b1:", "unreachable block"),
        ("jump b1(i32(0))\n b1(%0: f32):", "do not fit the parameters of b1"),
        ("branch mask(1), b1, b1\n b1:", "not a scalar bool"),
        ("branch bool(1), b1, b2\n b1:\n jump b2\n b2:\n jump b1", "irreducible"),
        (
            "branch bool(1), b1, b2\n b1:\n %0: i32 = not i32(0)\n jump b2\n b2:\n %1: i32 = not %0",
            "b2 uses %0",
        ),
    ];
    cases.into_iter().for_each(|(code, reason)| assert_refused(&shader(code), reason));
}

#[test]
fn faults_in_requests_to_units_are_named() {
    let read = |ty: &str, imm| format!("%0: {ty} = read mask(1), i32(0), i32(0) #{imm}");
    let write = |imm| format!("write mask(1), i32(0), i32(0), i32(0) #{imm}");
    let texture = |op, image| {
        let imm = TextureAccess { op, image, ..TextureAccess::default() }.to_bits();
        format!("%0: f32x8 = texture mask(1), i32(0), i32(0){} #{imm}", ", i32x8(0)".repeat(16))
    };
    let cases = [
        ("locate mask(1) #1".to_owned(), "no such source line"),
        (read("i32", access(Space::Global, 0, 1)), "Global memory does not allow"),
        ("barrier".to_owned(), "not allowed in a Fragment shader"),
        ("export mask(1), f32x8(0.0) #1".to_owned(), "the header lacks slot 1"),
        ("%0: i32 = system".to_owned(), "this system value is a mask"),
        ("%0: i32 = system #63".to_owned(), "does not decode"),
        ("%0: i32 = buffersize i32(0) #9".to_owned(), "resource 9 is no Buffer"),
        (read("i32", access(Space::Buffer, 1, 1)), "resource 1 is no Buffer"),
        (read("i32", access(Space::Buffer, 0, 5)), "cannot read 5 elements"),
        (read("i32", access(Space::Shared, 0, 1)), "Shared memory does not allow"),
        (read("i64x8", access(Space::Private, 0, 1)), "Private memory does not allow"),
        (read("i32", access(Space::Private, 0, 1)), "wrong shape"),
        (read("i32", access(Space::Push, 0, 2)) + "\n %1: i32 = part %0 #2", "has no result 2"),
        (write(access(Space::Push, 0, 1)), "Push memory does not allow"),
        (write(access(Space::Buffer, 0, 2)), "must write 2 values"),
        (texture(TextureOp::Fetch, 0), "resource 0 is no Image"),
        (texture(TextureOp::Sample, 1), "resource 0 is no Sampler"),
        (texture(TextureOp::Store, 1), "cannot do Store"),
    ];
    cases.iter().for_each(|(code, reason)| assert_refused(&shader(code), reason));
    assert_eq!(verify::shader(&shader(&texture(TextureOp::Fetch, 1))), Ok(()));
}

#[test]
fn faults_in_the_header_are_named() {
    let cases = [
        (Shader { shared_bytes: 65537, ..shader("") }, "65537 bytes of shared memory; the limit is 65536"),
        (Shader { workgroup_size: [1 << 16, 1 << 16, 1], ..shader("") }, "invocations in a workgroup"),
        (Shader { stage: Stage::Compute, ..shader("") }, "the workgroup is empty"),
        (Shader { inputs: [200].into_iter().collect(), ..shader("") }, "slot 200 does not exist"),
        (
            Shader { captures: vec![Capture { buffer: 4, ..Capture::default() }], ..shader("") },
            "out of range",
        ),
        (Shader { captures: vec![Capture::default()], ..shader("") }, "does not fit in a vertex of 0 bytes"),
    ];
    cases.iter().for_each(|(shader, reason)| assert_refused(shader, reason));
}
