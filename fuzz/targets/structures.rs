#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    (tuff_fuzzing::STRUCTURES.run)(input);
});
