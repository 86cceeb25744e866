//! The manual's lists are those of the code's tables. `TEST_REWRITE_DOCS=1` brings them up to date.

use std::fmt::Write;

use tuff_isa::{Elem, ElemSet, Op, Pattern};
use tuff_records::Counter;
use tuff_spec::packet::Packet;

fn assert_ends_with(page: &str, table: &str, list: &str) {
    let path = format!("{}/../docs/{page}", env!("CARGO_MANIFEST_DIR"));
    let marker = format!("<!-- The rest is generated from the {table} table. -->\n");
    let manual = std::fs::read_to_string(&path).unwrap();
    let (prose, listed) = manual.split_once(&marker).unwrap();
    if std::env::var_os("TEST_REWRITE_DOCS").is_some() {
        std::fs::write(path, format!("{prose}{marker}{list}")).unwrap();
    } else {
        assert!(listed == list, "docs/{page} is out of date; run this test with TEST_REWRITE_DOCS=1");
    }
}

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
        Pattern::Rows => "rows of i32".into(),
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
    assert_ends_with("isa.md", "instruction", &list);
}

#[test]
fn the_manual_lists_every_packet() {
    let mut list =
        String::from("\n| Opcode | Packet | Bytes | Fields | Meaning |\n| --- | --- | --- | --- | --- |\n");
    for ((opcode, name, size), manual) in Packet::TABLE.iter().zip(Packet::MANUALS) {
        let fields = manual.fields.iter().map(|[name, kind, meaning]| format!("`{name}: {kind}`{meaning}"));
        let (fields, meaning) = (fields.collect::<Vec<_>>().join("<br>"), manual.meaning.trim());
        let row = format!("| `{opcode:#04x}` | `{name}` | {size} | {fields} | {meaning} |\n");
        list += &row.replace("[`", "`").replace("`]", "`");
    }
    assert_ends_with("packets.md", "packet", &list);
}

#[test]
fn the_manual_lists_every_counter() {
    let mut list = String::from("\n| Unit | Counter | Meaning |\n| --- | --- | --- |\n");
    for counter in Counter::ALL {
        writeln!(list, "| {} | `{}` | {} |", counter.unit(), counter.name(), counter.meaning()).unwrap();
    }
    assert_ends_with("counters.md", "counter", &list);
}
