//! The manual's list of instructions is the table's. `TUFF_REWRITE_DOCS=1` brings it up to date.

use std::fmt::Write;

use tuff_isa::{Elem, ElemSet, Op, Pattern};

const MANUAL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/isa.md");
const MARKER: &str = "<!-- The rest is generated from the instruction table. -->\n";

fn elements(set: ElemSet) -> String {
    let names = [
        (ElemSet::ANY, "any"),
        (ElemSet::NUMBER, "number"),
        (ElemSet::INT, "int"),
        (ElemSet::FLOAT, "float"),
    ];
    let members: Vec<_> = Elem::ALL.iter().filter(|&&elem| set.contains(elem)).map(Elem::to_string).collect();
    names.iter().find(|(named, _)| *named == set).map_or(members.join("/"), |(_, name)| (*name).to_owned())
}

fn describe(pattern: &Pattern) -> String {
    match *pattern {
        Pattern::Same => "T".to_owned(),
        Pattern::Scalar(ElemSet::VOID) => "none".to_owned(),
        Pattern::Vector(ElemSet::BOOL) => "mask".to_owned(),
        Pattern::Scalar(set) => format!("scalar {}", elements(set)),
        Pattern::Vector(set) => format!("vector {}", elements(set)),
        Pattern::Either(set) => elements(set),
        Pattern::Like(set) => format!("{} like T", elements(set)),
        Pattern::Several(set) => format!("1 to 4 {}", elements(set)),
        Pattern::Texture => "texture operands".to_owned(),
    }
}

#[test]
fn the_manual_lists_every_instruction() {
    let mut list = String::new();
    for level in Op::ALL.chunk_by(|a, b| a.info().level == b.info().level) {
        writeln!(list, "\n### {:?}\n", level[0].info().level).unwrap();
        list +=
            "| Instruction | Operands | Result (T) | Effect | Meaning |\n| --- | --- | --- | --- | --- |\n";
        for info in level.iter().map(|op| op.info()) {
            let operands = info.operands.iter().map(describe).collect::<Vec<_>>().join(", ");
            let (mnemonic, result, effect, meaning) =
                (info.mnemonic, describe(&info.result), info.effect, info.meaning);
            writeln!(list, "| `{mnemonic}` | {operands} | {result} | {effect:?} | {meaning} |").unwrap();
        }
    }
    let manual = std::fs::read_to_string(MANUAL).unwrap();
    let (prose, listed) = manual.split_once(MARKER).unwrap();
    if std::env::var_os("TUFF_REWRITE_DOCS").is_some() {
        std::fs::write(MANUAL, format!("{prose}{MARKER}{list}")).unwrap();
    } else {
        assert!(listed == list, "docs/isa.md is out of date; run this test with TUFF_REWRITE_DOCS=1");
    }
}
