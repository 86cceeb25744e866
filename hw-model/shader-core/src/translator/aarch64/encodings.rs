//! The instructions of Armv8.0-A that the back end uses, each with zeros in its register fields.

pub const DOUBLE: u32 = 1 << 22;
pub const UPPER: u32 = 1 << 30;
pub const WIDE: u32 = 1 << 31;

macro_rules! encodings {
    ($($name:ident = $word:literal, $text:literal;)*) => {
        $(pub const $name: u32 = $word;)*

        #[cfg(test)]
        const LISTING: &[(u32, &str)] = &[$(($word, $text)),*];
    };
}

encodings! {
    // Floats. `DOUBLE` makes each work on two f64.
    FADD_F = 0x4e20_d400, "fadd v0.4s, v0.4s, v0.4s";
    FSUB_F = 0x4ea0_d400, "fsub v0.4s, v0.4s, v0.4s";
    FMUL_F = 0x6e20_dc00, "fmul v0.4s, v0.4s, v0.4s";
    FDIV_F = 0x6e20_fc00, "fdiv v0.4s, v0.4s, v0.4s";
    FMIN_F = 0x4ea0_f400, "fmin v0.4s, v0.4s, v0.4s";
    FMAX_F = 0x4e20_f400, "fmax v0.4s, v0.4s, v0.4s";
    FMINNM_F = 0x4ea0_c400, "fminnm v0.4s, v0.4s, v0.4s";
    FMAXNM_F = 0x4e20_c400, "fmaxnm v0.4s, v0.4s, v0.4s";
    FMLA_F = 0x4e20_cc00, "fmla v0.4s, v0.4s, v0.4s";
    FMLS_F = 0x4ea0_cc00, "fmls v0.4s, v0.4s, v0.4s";
    FCMEQ_F = 0x4e20_e400, "fcmeq v0.4s, v0.4s, v0.4s";
    FCMGE_F = 0x6e20_e400, "fcmge v0.4s, v0.4s, v0.4s";
    FCMGT_F = 0x6ea0_e400, "fcmgt v0.4s, v0.4s, v0.4s";
    FSQRT_F = 0x6ea1_f800, "fsqrt v0.4s, v0.4s";
    FNEG_F = 0x6ea0_f800, "fneg v0.4s, v0.4s";
    FABS_F = 0x4ea0_f800, "fabs v0.4s, v0.4s";
    FRINTN_F = 0x4e21_8800, "frintn v0.4s, v0.4s";
    FRINTM_F = 0x4e21_9800, "frintm v0.4s, v0.4s";
    FRINTP_F = 0x4ea1_8800, "frintp v0.4s, v0.4s";
    FRINTZ_F = 0x4ea1_9800, "frintz v0.4s, v0.4s";
    FCVTZS_F = 0x4ea1_b800, "fcvtzs v0.4s, v0.4s";
    FCVTZU_F = 0x6ea1_b800, "fcvtzu v0.4s, v0.4s";
    FCVTNS_F = 0x4e21_a800, "fcvtns v0.4s, v0.4s";
    SCVTF_F = 0x4e21_d800, "scvtf v0.4s, v0.4s";
    UCVTF_F = 0x6e21_d800, "ucvtf v0.4s, v0.4s";
    FADD_SCALAR = 0x1e20_2800, "fadd s0, s0, s0";
    FCMP = 0x1e20_2000, "fcmp s0, s0";

    // By one element, and changes of precision.
    FMUL_ELEMENT = 0x4f80_9000, "fmul v0.4s, v0.4s, v0.s[0]";
    FMLA_ELEMENT = 0x4f80_1000, "fmla v0.4s, v0.4s, v0.s[0]";
    FMLS_ELEMENT = 0x4f80_5000, "fmls v0.4s, v0.4s, v0.s[0]";
    FCVTL_H = 0x0e21_7800, "fcvtl v0.4s, v0.4h";
    FCVTL_S = 0x0e61_7800, "fcvtl v0.2d, v0.2s";
    FCVTN_H = 0x0e21_6800, "fcvtn v0.4h, v0.4s";
    FCVTN_S = 0x0e61_6800, "fcvtn v0.2s, v0.2d";

    // Integer vectors.
    ADD_4S = 0x4ea0_8400, "add v0.4s, v0.4s, v0.4s";
    SUB_4S = 0x6ea0_8400, "sub v0.4s, v0.4s, v0.4s";
    MUL_4S = 0x4ea0_9c00, "mul v0.4s, v0.4s, v0.4s";
    SMIN_4S = 0x4ea0_6c00, "smin v0.4s, v0.4s, v0.4s";
    SMAX_4S = 0x4ea0_6400, "smax v0.4s, v0.4s, v0.4s";
    UMIN_4S = 0x6ea0_6c00, "umin v0.4s, v0.4s, v0.4s";
    UMAX_4S = 0x6ea0_6400, "umax v0.4s, v0.4s, v0.4s";
    CMEQ_4S = 0x6ea0_8c00, "cmeq v0.4s, v0.4s, v0.4s";
    CMGT_4S = 0x4ea0_3400, "cmgt v0.4s, v0.4s, v0.4s";
    CMGE_4S = 0x4ea0_3c00, "cmge v0.4s, v0.4s, v0.4s";
    CMHI_4S = 0x6ea0_3400, "cmhi v0.4s, v0.4s, v0.4s";
    CMHS_4S = 0x6ea0_3c00, "cmhs v0.4s, v0.4s, v0.4s";
    USHL_4S = 0x6ea0_4400, "ushl v0.4s, v0.4s, v0.4s";
    SSHL_4S = 0x4ea0_4400, "sshl v0.4s, v0.4s, v0.4s";
    ADDP_4S = 0x4ea0_bc00, "addp v0.4s, v0.4s, v0.4s";
    ABS_4S = 0x4ea0_b800, "abs v0.4s, v0.4s";
    NEG_4S = 0x6ea0_b800, "neg v0.4s, v0.4s";
    CLZ_4S = 0x6ea0_4800, "clz v0.4s, v0.4s";
    USHL_2D = 0x6ee0_4400, "ushl v0.2d, v0.2d, v0.2d";
    NEG_2D = 0x6ee0_b800, "neg v0.2d, v0.2d";
    ADD_8H = 0x4e60_8400, "add v0.8h, v0.8h, v0.8h";
    SUB_8H = 0x6e60_8400, "sub v0.8h, v0.8h, v0.8h";
    MUL_8H = 0x4e60_9c00, "mul v0.8h, v0.8h, v0.8h";
    UQADD_16B = 0x6e20_0c00, "uqadd v0.16b, v0.16b, v0.16b";
    UQSUB_16B = 0x6e20_2c00, "uqsub v0.16b, v0.16b, v0.16b";
    AND_16B = 0x4e20_1c00, "and v0.16b, v0.16b, v0.16b";
    ORR_16B = 0x4ea0_1c00, "orr v0.16b, v0.16b, v0.16b";
    EOR_16B = 0x6e20_1c00, "eor v0.16b, v0.16b, v0.16b";
    BIC_16B = 0x4e60_1c00, "bic v0.16b, v0.16b, v0.16b";
    BSL_16B = 0x6e60_1c00, "bsl v0.16b, v0.16b, v0.16b";
    BIT_16B = 0x6ea0_1c00, "bit v0.16b, v0.16b, v0.16b";
    BIF_16B = 0x6ee0_1c00, "bif v0.16b, v0.16b, v0.16b";
    NOT_16B = 0x6e20_5800, "not v0.16b, v0.16b";
    CNT_16B = 0x4e20_5800, "cnt v0.16b, v0.16b";
    RBIT_16B = 0x6e60_5800, "rbit v0.16b, v0.16b";
    MOVI_ZERO = 0x6f00_e400, "movi v0.2d, #0x0";
    ADDV_16B = 0x4e31_b800, "addv b0, v0.16b";
    SHL_4S = 0x4f20_5400, "shl v0.4s, v0.4s, #0";
    SHL_8H = 0x4f10_5400, "shl v0.8h, v0.8h, #0";
    USHR_4S = 0x6f20_0400, "ushr v0.4s, v0.4s, #32";
    SSHR_4S = 0x4f20_0400, "sshr v0.4s, v0.4s, #32";
    USHR_8H = 0x6f10_0400, "ushr v0.8h, v0.8h, #16";
    UADDLP_8H = 0x6e20_2800, "uaddlp v0.8h, v0.16b";
    UADDLP_4S = 0x6e60_2800, "uaddlp v0.4s, v0.8h";

    // Widening and narrowing. `UPPER` makes each read, or write, the upper 64 bits.
    UMULL_2D = 0x2ea0_c000, "umull v0.2d, v0.2s, v0.2s";
    SMULL_2D = 0x0ea0_c000, "smull v0.2d, v0.2s, v0.2s";
    UMULL_4S = 0x2e60_c000, "umull v0.4s, v0.4h, v0.4h";
    SMULL_4S = 0x0e60_c000, "smull v0.4s, v0.4h, v0.4h";
    UXTL_8H = 0x2f08_a400, "ushll v0.8h, v0.8b, #0";
    UXTL_4S = 0x2f10_a400, "ushll v0.4s, v0.4h, #0";
    UXTL_2D = 0x2f20_a400, "ushll v0.2d, v0.2s, #0";
    SXTL_2D = 0x0f20_a400, "sshll v0.2d, v0.2s, #0";
    XTN_8B = 0x0e21_2800, "xtn v0.8b, v0.8h";
    XTN_4H = 0x0e61_2800, "xtn v0.4h, v0.4s";
    SQXTN_2S = 0x0ea1_4800, "sqxtn v0.2s, v0.2d";
    RSHRN_15 = 0x0f11_8c00, "rshrn v0.4h, v0.4s, #15";

    // Moves between lanes, and to and from general registers.
    ZIP1_4S = 0x4e80_3800, "zip1 v0.4s, v0.4s, v0.4s";
    ZIP2_4S = 0x4e80_7800, "zip2 v0.4s, v0.4s, v0.4s";
    UZP1_4S = 0x4e80_1800, "uzp1 v0.4s, v0.4s, v0.4s";
    UZP2_4S = 0x4e80_5800, "uzp2 v0.4s, v0.4s, v0.4s";
    TRN1_4S = 0x4e80_2800, "trn1 v0.4s, v0.4s, v0.4s";
    TRN2_4S = 0x4e80_6800, "trn2 v0.4s, v0.4s, v0.4s";
    ZIP1_2D = 0x4ec0_3800, "zip1 v0.2d, v0.2d, v0.2d";
    ZIP2_2D = 0x4ec0_7800, "zip2 v0.2d, v0.2d, v0.2d";
    UZP1_8H = 0x4e40_1800, "uzp1 v0.8h, v0.8h, v0.8h";
    UZP2_8H = 0x4e40_5800, "uzp2 v0.8h, v0.8h, v0.8h";
    EXT = 0x6e00_0000, "ext v0.16b, v0.16b, v0.16b, #0";
    REV64_4S = 0x4ea0_0800, "rev64 v0.4s, v0.4s";
    TBL_1 = 0x4e00_0000, "tbl v0.16b, {v0.16b}, v0.16b";
    TBL_2 = 0x4e00_2000, "tbl v0.16b, {v0.16b, v1.16b}, v0.16b";
    TBX_2 = 0x4e00_3000, "tbx v0.16b, {v0.16b, v1.16b}, v0.16b";
    DUP_ELEMENT = 0x4e04_0400, "dup v0.4s, v0.s[0]";
    DUP_4S = 0x4e04_0c00, "dup v0.4s, w0";
    DUP_8H = 0x4e02_0c00, "dup v0.8h, w0";
    UMOV_S = 0x0e04_3c00, "umov w0, v0.s[0]";
    UMOV_D = 0x4e08_3c00, "umov x0, v0.d[0]";
    FMOV_TO_W = 0x1e26_0000, "fmov w0, s0";
    FMOV_TO_X = 0x9e66_0000, "fmov x0, d0";
    FMOV_FROM_W = 0x1e27_0000, "fmov s0, w0";
    FMOV_FROM_X = 0x9e67_0000, "fmov d0, x0";

    // General registers. `WIDE` makes each work on 64 bits.
    ADD_W = 0x0b00_0000, "add w0, w0, w0";
    SUB_W = 0x4b00_0000, "sub w0, w0, w0";
    SUBS_W = 0x6b00_0000, "subs w0, w0, w0";
    AND_W = 0x0a00_0000, "and w0, w0, w0";
    ORR_W = 0x2a00_0000, "orr w0, w0, w0";
    EOR_W = 0x4a00_0000, "eor w0, w0, w0";
    BIC_W = 0x0a20_0000, "bic w0, w0, w0";
    MUL_W = 0x1b00_7c00, "madd w0, w0, w0, wzr";
    UDIV_W = 0x1ac0_0800, "udiv w0, w0, w0";
    SDIV_W = 0x1ac0_0c00, "sdiv w0, w0, w0";
    LSLV_W = 0x1ac0_2000, "lslv w0, w0, w0";
    LSRV_W = 0x1ac0_2400, "lsrv w0, w0, w0";
    ASRV_W = 0x1ac0_2800, "asrv w0, w0, w0";
    CLZ_W = 0x5ac0_1000, "clz w0, w0";
    RBIT_W = 0x5ac0_0000, "rbit w0, w0";
    ADD_IMMEDIATE = 0x1100_0000, "add w0, w0, #0x0";
    SUB_IMMEDIATE = 0x5100_0000, "sub w0, w0, #0x0";
    ADDS_IMMEDIATE = 0x3100_0000, "adds w0, w0, #0x0";
    SUBS_IMMEDIATE = 0x7100_0000, "subs w0, w0, #0x0";
    AND_BITMASK = 0x1200_0000, "and w0, w0, #0x1";
    ORR_BITMASK = 0x3200_0000, "orr w0, w0, #0x1";
    EOR_BITMASK = 0x5200_0000, "eor w0, w0, #0x1";
    UBFM = 0x5300_0000, "ubfm w0, w0, #0, #0";
    SBFM = 0x1300_0000, "sbfm w0, w0, #0, #0";
    MOVZ = 0x5280_0000, "movz w0, #0x0";
    MOVN = 0x1280_0000, "movn w0, #0x0";
    MOVK = 0x7280_0000, "movk w0, #0x0";
    CSEL = 0x1a80_0000, "csel w0, w0, w0, eq";
    CSINC = 0x1a80_0400, "csinc w0, w0, w0, eq";
    CSINV = 0x5a80_0000, "csinv w0, w0, w0, eq";
    CBZ = 0x3400_0000, "cbz w0, .";
    CBNZ = 0x3500_0000, "cbnz w0, .";

    // Of 64 bits only.
    ADD_SXTW = 0x8b20_c000, "add x0, x0, w0, sxtw";
    ADD_ASR_32 = 0x8b80_8000, "add x0, x0, x0, asr #32";
    LSR_56 = 0xd378_fc00, "ubfm x0, x0, #56, #63";
    SXTW = 0x9340_7c00, "sbfm x0, x0, #0, #31";
    ADR = 0x1000_0000, "adr x0, .";

    // Memory. A load or store with an unsigned offset has its other addressing modes made from it.
    LDR_B = 0x3940_0000, "ldrb w0, [x0]";
    LDR_H = 0x7940_0000, "ldrh w0, [x0]";
    LDR_W = 0xb940_0000, "ldr w0, [x0]";
    LDR_X = 0xf940_0000, "ldr x0, [x0]";
    LDR_S = 0xbd40_0000, "ldr s0, [x0]";
    LDR_D = 0xfd40_0000, "ldr d0, [x0]";
    LDR_Q = 0x3dc0_0000, "ldr q0, [x0]";
    STR_B = 0x3900_0000, "strb w0, [x0]";
    STR_H = 0x7900_0000, "strh w0, [x0]";
    STR_W = 0xb900_0000, "str w0, [x0]";
    STR_X = 0xf900_0000, "str x0, [x0]";
    STR_S = 0xbd00_0000, "str s0, [x0]";
    STR_D = 0xfd00_0000, "str d0, [x0]";
    STR_Q = 0x3d80_0000, "str q0, [x0]";
    LDRSW = 0xb980_0000, "ldrsw x0, [x0]";
    LDP_Q = 0xad40_0000, "ldp q0, q0, [x0]";
    STP_Q = 0xad00_0000, "stp q0, q0, [x0]";
    LD1_B = 0x0d40_0000, "ld1 {v0.b}[0], [x0]";
    LD1_H = 0x0d40_4000, "ld1 {v0.h}[0], [x0]";
    LD1_S = 0x0d40_8000, "ld1 {v0.s}[0], [x0]";
    LD1_D = 0x0d40_8400, "ld1 {v0.d}[0], [x0]";
    LDAXR_W = 0x885f_fc00, "ldaxr w0, [x0]";
    LDAXR_X = 0xc85f_fc00, "ldaxr x0, [x0]";
    STLXR_W = 0x8800_fc00, "stlxr w0, w0, [x0]";
    STLXR_X = 0xc800_fc00, "stlxr w0, x0, [x0]";
    DMB_ISH = 0xd503_3bbf, "dmb ish";
    DMB_ISHLD = 0xd503_39bf, "dmb ishld";

    // Control.
    JUMP = 0x1400_0000, "b .";
    JUMP_IF = 0x5400_0000, "b.eq .";
    TBZ = 0x3600_0000, "tbz w0, #0, .";
    BR = 0xd61f_0000, "br x0";
    BLR = 0xd63f_0000, "blr x0";
    RET = 0xd65f_0000, "ret x0";
    NOP = 0xd503_201f, "hint #0x0";
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    #[test]
    fn binutils_reads_each_word_as_its_text() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        super::LISTING.iter().for_each(|(word, _)| file.write_all(&word.to_le_bytes()).unwrap());
        let mut command = std::process::Command::new("aarch64-linux-gnu-objdump");
        command.args(["-D", "-b", "binary", "-m", "aarch64", "-M", "no-aliases"]).arg(file.path());
        let listing = String::from_utf8(command.output().expect("binutils is installed").stdout).unwrap();
        let read = listing.lines().filter_map(|line| {
            let [address, _, text] = line.splitn(3, '\t').collect::<Vec<_>>()[..] else { return None };
            let text = text.split("//").next()?.split_whitespace().collect::<Vec<_>>().join(" ");
            let own_address = format!(" 0x{}", address.trim_matches([' ', ':']));
            Some(text.strip_suffix(&own_address).map_or(text.clone(), |start| format!("{start} .")))
        });
        assert_eq!(read.collect::<Vec<_>>(), super::LISTING.iter().map(|row| row.1).collect::<Vec<_>>());
    }
}
