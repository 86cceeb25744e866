//! State validation: each misuse is refused with a message that names the call and the cause.

/// A row is `test: "the call: part of its message" => what the application does with the device`.
macro_rules! misuses {
    ($($name:ident: $message:literal => $misuse:expr;)*) => {$(
        #[test]
        fn $name() {
            super::expect($message, &Gpu::open, &|gpu| {
                let misuse: fn(&Gpu) -> _ = $misuse;
                _ = misuse(gpu);
            });
        }
    )*};
}

mod commands;
mod extensions;
mod objects;
mod pipelines;
mod presentation;

use crate::common::*;

fn expect(message: &str, open: &dyn Fn() -> Gpu, misuse: &dyn Fn(&Gpu)) {
    if Driver::current().skips_tuff_test() {
        return;
    }
    let (gpu, (call, cause)) = (open(), message.split_once(": ").unwrap());
    let errors = gpu.errors_during(&|| misuse(&gpu));
    assert!(errors.iter().any(|error| error.starts_with(call) && error.contains(cause)), "{errors:#?}");
    let buffer = gpu.zeroed::<u32>(1);
    gpu.run(|cmd| cmd.fill(&buffer, 0..4, 7));
    assert_eq!(buffer.read::<u32>(), [7], "the device goes on");
}

/// Records commands, of which one must spoil the buffer.
fn refused(gpu: &Gpu, record: impl FnOnce(&Commands)) {
    assert_eq!(gpu.try_record(record).err(), Some(vk::Result::ERROR_VALIDATION_FAILED_EXT));
}

#[test]
fn a_message_quotes_the_name_of_its_object() {
    expect(
        r#"vkCmdFillBuffer: 128 bytes at offset 0 overrun the 64 bytes of buffer "a \"b\"\n""#,
        &Gpu::open,
        &|gpu| {
            let buffer = gpu.zeroed::<u8>(64);
            gpu.set_name(buffer.raw, c"a \"b\"\n");
            refused(gpu, |cmd| cmd.fill(&buffer, 0..128, 0));
        },
    );
}
