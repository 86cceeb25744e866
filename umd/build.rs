//! Link options of the ICD.

fn main() {
    // The loader closes the library while thread-local destructors may still point into it.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
