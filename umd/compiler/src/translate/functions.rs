//! Finds functions, and inlines them with a stack of its own.

use std::ops::Range;
use std::rc::Rc;

use rspirv::grammar::reflect::is_block_terminator;
use rustc_hash::FxHashMap;
use spirv::Op as Spv;
use tuff_isa::cfg::{Blocks, Cfg};
use tuff_isa::{Block, Var};

use super::convergence::Loops;
use super::pointer::Pointer;
use super::sources::Place;
use super::{Item, Origin, Translator, opaque};
use crate::error::{Result, bail, ensure};
use crate::limits;
use crate::reader::Instruction;

/// A function, from its `OpFunction` to just before its `OpFunctionEnd`.
pub struct Source<'a> {
    instructions: &'a [Instruction<'a>],
    /// Made at its first call.
    body: Option<Rc<Body<'a>>>,
}

pub struct Body<'a> {
    id: u32,
    result_type: u32,
    parameters: Vec<Instruction<'a>>,
    /// Each block's instructions, without its label and with its terminator.
    pub blocks: Vec<&'a [Instruction<'a>]>,
    pub labels: Vec<u32>,
    by_label: FxHashMap<u32, Block>,
    pub cfg: Cfg,
}

impl Body<'_> {
    pub fn block(&self, label: u32) -> Result<Block> {
        block_at(&self.by_label, label)
    }
}

fn block_at(by_label: &FxHashMap<u32, Block>, label: u32) -> Result<Block> {
    let Some(&block) = by_label.get(&label).filter(|&&block| block != Block::ENTRY) else {
        bail!("%{label} is no label that can be branched to")
    };
    Ok(block)
}

/// Where the returns of a call leave their value.
pub enum Returned {
    Scalars(Range<u32>),
    Aggregate(Pointer),
    Opaque(opaque::Returns),
}

/// A call that is being inlined.
pub struct Frame<'a> {
    pub body: Rc<Body<'a>>,
    serial: u32,
    /// The function's block that is being translated, and what remains of it.
    pub block: Block,
    rest: std::slice::Iter<'a, Instruction<'a>>,
    /// The draft's block for each of the function's that has been branched to.
    pub targets: Vec<Option<Block>>,
    pub phis: FxHashMap<u32, Range<u32>>,
    result: Returned,
    /// Where it returns to.
    pub exit: Block,
    pub loops: Loops,
    call: Option<Instruction<'a>>,
    pub call_place: Place,
    /// The ray records from this one on are free again when it returns.
    first_ray_record: u32,
}

impl Frame<'_> {
    pub fn origin(&self) -> Origin {
        (self.serial, self.block)
    }

    pub fn sees(&self, (serial, block): Origin) -> bool {
        serial == self.serial && self.body.cfg.dominates(block, self.block)
    }
}

impl<'a> Translator<'a> {
    pub(super) fn find_functions(&mut self, instructions: &'a [Instruction<'a>]) -> Result<()> {
        let mut start = None;
        for (index, inst) in instructions.iter().enumerate() {
            self.note_width(inst);
            match (inst.op, start) {
                (Spv::Function, None) => start = Some(index),
                (Spv::FunctionEnd, Some(first)) => {
                    let id = instructions[first].blame(instructions[first].result_id())?;
                    self.functions
                        .insert(id, Source { instructions: &instructions[first..index], body: None });
                    start = None;
                }
                (Spv::Line | Spv::NoLine | Spv::ExtInst | Spv::ExtInstWithForwardRefsKHR, None) => {}
                (Spv::Function, _) | (_, None) => {
                    return inst.blame(Err(crate::Error::new("it is out of place")));
                }
                _ => {}
            }
        }
        start.map_or(Ok(()), |first| {
            instructions[first].blame(Err(crate::Error::new("the function has no end")))
        })
    }

    fn body(&mut self, id: u32) -> Result<Rc<Body<'a>>> {
        let Some(source) = self.functions.get(&id) else { bail!("%{id} is no function") };
        let instructions = source.instructions;
        let body = match &source.body {
            Some(body) => Rc::clone(body),
            None => Rc::new(instructions[0].blame(self.analyse(id, instructions))?),
        };
        self.functions.insert(id, Source { instructions, body: Some(Rc::clone(&body)) });
        Ok(body)
    }

    fn analyse(&self, id: u32, instructions: &'a [Instruction<'a>]) -> Result<Body<'a>> {
        let mut pieces = instructions.chunk_by(|_, next| next.op != Spv::Label);
        let head = pieces.next().unwrap_or_default();
        let (mut blocks, mut labels, mut by_label) = (Vec::new(), Vec::new(), FxHashMap::default());
        for piece in pieces {
            let label = piece[0].blame(piece[0].result_id())?;
            let Some(end) = piece.iter().position(|inst| is_block_terminator(inst.op)) else {
                return piece[piece.len() - 1]
                    .blame(Err(crate::Error::new("it does not end a block, as it must")));
            };
            by_label.insert(label, Block(blocks.len() as u32));
            labels.push(label);
            blocks.push(&piece[1..=end]);
        }
        ensure!(!blocks.is_empty(), "the function has no body");
        let successors = |block: &&[Instruction]| -> Result<Blocks> {
            let last = &block[block.len() - 1];
            last.blame(
                self.successors(last).and_then(|to| to.iter().map(|&to| block_at(&by_label, to)).collect()),
            )
        };
        let cfg = Cfg::of_graph(&blocks.iter().map(successors).collect::<Result<Vec<_>>>()?, &|_| false);
        ensure!(cfg.is_reducible, "a loop has more than one entry");
        let parameters = head.iter().filter(|inst| inst.op == Spv::FunctionParameter).copied().collect();
        Ok(Body {
            id,
            result_type: instructions[0].result_type()?,
            parameters,
            blocks,
            labels,
            by_label,
            cfg,
        })
    }

    /// The call that is being translated.
    pub(super) fn frame(&mut self) -> &mut Frame<'a> {
        let last = self.frames.len() - 1;
        &mut self.frames[last]
    }

    /// Translates the entry point.
    pub(super) fn run(&mut self, entry: &Instruction) -> Result<()> {
        self.enter(entry.word(1)?, None)?;
        while let Some(frame) = self.frames.last_mut() {
            let Some(inst) = frame.rest.next() else {
                self.next_block()?;
                continue;
            };
            self.mark_line();
            self.sources.instruction = inst.position;
            inst.blame(self.trace_before(inst))?;
            let result = match inst.op {
                Spv::FunctionCall => inst.word(2).and_then(|function| self.enter(function, Some(*inst))),
                op if is_block_terminator(op) => self.terminator(inst),
                _ => self.instruction(inst).and_then(|()| self.trace_after(inst)),
            };
            inst.blame(result.and_then(|()| self.spend(inst.operands.len() + 1)))?;
        }
        self.trace_outputs();
        self.export_at_end();
        Ok(())
    }

    fn enter(&mut self, function: u32, call: Option<Instruction<'a>>) -> Result<()> {
        let body = self.body(function)?;
        ensure!(self.frames.iter().all(|frame| frame.body.id != function), "the call is recursive");
        ensure!(
            self.frames.len() < limits::CALL_DEPTH,
            "calls are nested more than {} deep",
            limits::CALL_DEPTH
        );
        let ids = call.map_or(&[][..], |call| call.rest(3));
        ensure!(ids.len() == body.parameters.len(), "the function takes {} arguments", body.parameters.len());
        let arguments: Vec<Item> = ids.iter().map(|&id| self.argument(id)).collect::<Result<_>>()?;
        self.spend(body.blocks.len())?;
        self.calls += 1;
        let frame = Frame {
            serial: self.calls,
            block: Block::ENTRY,
            rest: body.blocks[0].iter(),
            targets: vec![None; body.blocks.len()],
            phis: FxHashMap::default(),
            result: self.new_result(&body)?,
            exit: self.b.new_block(),
            loops: Loops::default(),
            call,
            call_place: self.sources.current,
            first_ray_record: self.rays.live_records,
            body: Rc::clone(&body),
        };
        self.frames.push(frame);
        self.trace_call(&body.parameters);
        body.parameters
            .iter()
            .zip(arguments)
            .try_for_each(|(parameter, item)| self.bind(parameter.result_id()?, item))
    }

    fn argument(&mut self, id: u32) -> Result<Item> {
        match self.item(id)? {
            // A sum fuses only with a product of its own function.
            Item::Data(data) if data.factors.is_some() => {
                self.data_item(Rc::clone(&data.ty), data.scalars.clone(), None)
            }
            item => Ok(item),
        }
    }

    fn new_result(&mut self, body: &Body) -> Result<Returned> {
        Ok(match self.ty(body.result_type)? {
            ty if ty.is_large() => Returned::Aggregate(self.local_array(&ty, body.id)),
            ty if ty.is_opaque() => Returned::Opaque(self.opaque_result()),
            ty => Returned::Scalars(self.new_vars(&ty)?),
        })
    }

    /// Gives the call that is being translated the result `id`.
    pub(super) fn return_value(&mut self, id: u32) -> Result<()> {
        let mut result = std::mem::replace(&mut self.frame().result, Returned::Scalars(0..0));
        let value = self.item(id)?;
        match &mut result {
            Returned::Scalars(vars) => self.assign(vars.clone(), id)?,
            Returned::Aggregate(pointer) => self.store_value(pointer, &value)?,
            Returned::Opaque(returns) => self.return_opaque(returns, value)?,
        }
        self.frame().result = result;
        Ok(())
    }

    fn finish_call(&mut self, call: &Instruction, result: Returned) -> Result<()> {
        let value = match result {
            Returned::Scalars(vars) => {
                let scalars = vars.map(|var| self.b.get(Var(var))).collect();
                return self.define(call, scalars);
            }
            Returned::Aggregate(pointer) => self.load_value(&pointer, call.result_id()?)?,
            Returned::Opaque(returns) => self.returned_opaque(returns),
        };
        self.bind(call.result_id()?, value)
    }

    /// Goes on with the next block that has been branched to, or returns from the call.
    fn next_block(&mut self) -> Result<()> {
        let frame = self.frame();
        let later = &frame.body.cfg.order[frame.body.cfg.position(frame.block) + 1..];
        if let Some((block, target)) =
            later.iter().find_map(|&block| Some((block, frame.targets[block.index()]?)))
        {
            (frame.block, frame.rest) = (block, frame.body.blocks[block.index()].iter());
            self.b.switch_to(target);
        } else if let Some(Frame { exit, call, call_place, result, first_ray_record, .. }) = self.frames.pop()
        {
            self.rays.release_from(first_ray_record);
            self.sources.current = call_place;
            self.b.switch_to(exit);
            call.map_or(Ok(()), |call| {
                call.blame(self.finish_call(&call, result).and_then(|()| self.trace_return(&call)))
            })?;
        }
        Ok(())
    }
}
