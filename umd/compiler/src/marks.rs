//! Marks, which tell the profiler and the check of ranges which source line and which lanes the code after them is for.

use rustc_hash::FxHashMap;
use spirv::Op as Spv;
use tuff_isa::cfg::Cfg;
use tuff_isa::{Builder, Function, Inst, Op, Type, Value};

use crate::reader;

/// The instructions of NonSemantic.Shader.DebugInfo.100 that hold a file's text.
pub(crate) const MAX_NAME_BYTES: usize = 256;
pub(crate) const DEBUG_SOURCE: u32 = 35;
const DEBUG_SOURCE_CONTINUED: u32 = 102;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Marks {
    #[default]
    None,
    Lines,
    /// Also, every read of a buffer stays at its line and obeys its mask.
    Accesses,
}

/// `taken` are the lanes that branch off.
pub fn emit(b: &mut Builder, lanes: Value, taken: Option<Value>, source: u64) -> Value {
    let taken = taken.unwrap_or_else(|| b.mask(false));
    b.emit(Op::Mark, Type::VOID, &[lanes, taken], source)
}

/// The source lines of the marks among `body`.
pub fn sources<'a>(function: &'a Function, body: &'a [Value]) -> impl DoubleEndedIterator<Item = u64> + 'a {
    body.iter().map(|&value| function.inst(value)).filter(|inst| inst.op == Op::Mark).map(|inst| inst.imm)
}

/// Drops the marks that nothing follows, so that they keep no empty block alive.
pub fn prune(Function { insts, blocks, .. }: &mut Function) {
    for block in blocks {
        let mut is_followed = block.terminator.condition().is_some();
        block.body.reverse();
        block.body.retain(|value| {
            let inst = &insts[value.index()];
            let is_mark = inst.op == Op::Mark;
            let is_branch = is_mark && insts[inst.args[1].index()].op != Op::Const;
            std::mem::replace(&mut is_followed, !is_mark) || !is_mark || is_branch
        });
        block.body.reverse();
    }
}

/// Gives each block that has code, but no mark, the last one of the nearest block that dominates it.
pub fn fill_gaps(function: &mut Function) {
    let (cfg, mut last) = (Cfg::new(function), vec![None; function.blocks.len()]);
    for &block in &cfg.order {
        let body = &function.block(block).body;
        let own = body.iter().copied().rfind(|&value| function.inst(value).op == Op::Mark);
        last[block.index()] = own.or(last[cfg.dominator(block).index()]);
        if own.is_none() && !body.is_empty() {
            let mut define = |op, ty, args: &[Value], imm| {
                function.insts.push(Inst { op, ty, args: args.into(), imm });
                Value(function.insts.len() as u32 - 1)
            };
            let [none, all] = [0, 1].map(|bit| define(Op::Const, Type::MASK, &[], bit));
            let mark = define(Op::Mark, Type::VOID, &[all, none], 0);
            if let Some(Inst { args, imm, .. }) =
                last[block.index()].map(|model| function.inst(model).clone())
            {
                let inst = &mut function.insts[mark.index()];
                (inst.args[0], inst.imm) = (args[0], imm);
            }
            function.blocks[block.index()].body.insert(0, mark);
        }
    }
}

/// The id of the set of debug instructions, if this imports that.
pub(crate) fn imported_debug_set(inst: &reader::Instruction) -> Option<u32> {
    let is_debug =
        inst.op == Spv::ExtInstImport && inst.string(1).ok()?.starts_with("NonSemantic.Shader.DebugInfo");
    inst.result_id().ok().filter(|_| is_debug)
}

/// The file that the module says it was compiled from, or else nothing.
pub(crate) fn main_file(instructions: &[reader::Instruction]) -> String {
    let header = || instructions.iter().take_while(|inst| inst.op != Spv::Function);
    let debug_set = header().find_map(imported_debug_set);
    let file = header().find_map(|inst| match (inst.op, inst.operands) {
        (Spv::Source, &[_, _, file, ..]) => Some(file),
        (Spv::ExtInst, &[_, _, set, DEBUG_SOURCE, file, ..]) if debug_set == Some(set) => Some(file),
        _ => None,
    });
    let string = file.and_then(|file| {
        header().find(|inst| inst.op == Spv::String && inst.operands.first() == Some(&file))
    });
    string.map(file_name).unwrap_or_default()
}

/// The end of a longer file name is kept.
pub(crate) fn file_name(string: &reader::Instruction) -> String {
    let words = string.rest(1);
    let end =
        reader::Instruction { operands: &words[words.len().saturating_sub(MAX_NAME_BYTES / 4)..], ..*string };
    end.string(0).unwrap_or_default()
}

/// The names and texts of the source files that a module carries.
pub fn source_files(words: &[u32]) -> Vec<(String, String)> {
    let (mut strings, mut debug_set) = (FxHashMap::default(), None);
    let mut files = Vec::<(String, String)>::new();
    for inst in reader::read(words).unwrap_or_default() {
        let string = |id: &u32| strings.get(id).cloned().unwrap_or_default();
        let own = |index| inst.string(index).unwrap_or_default();
        let mut append = |text: String| files.last_mut().into_iter().for_each(|file| file.1 += &text);
        match (inst.op, inst.operands) {
            (Spv::String, &[id, ..]) => _ = strings.insert(id, own(1)),
            (Spv::ExtInstImport, _) => debug_set = imported_debug_set(&inst).or(debug_set),
            (Spv::Source, [_, _, file, ..]) => files.push((string(file), own(3))),
            (Spv::SourceContinued, _) => append(own(0)),
            (Spv::ExtInst, [_, _, set, operands @ ..]) if debug_set == Some(*set) => match operands {
                [DEBUG_SOURCE, file, text] => files.push((string(file), string(text))),
                [DEBUG_SOURCE_CONTINUED, text] => append(string(text)),
                _ => {}
            },
            _ => {}
        }
    }
    files.retain(|(_, text)| !text.is_empty());
    files
}
