//! Images and samplers that functions return. Which one it is may depend on the way that the function took.

use std::rc::Rc;

use spirv::Op as Spv;
use tuff_isa::{Elem, Value, Var};

use super::pointer::Pointer;
use super::{Item, Translator};
use crate::error::{Result, bail};
use crate::reader::Instruction;

/// The option whose index `selector` holds.
pub struct Choice {
    selector: Value,
    options: Vec<Item>,
}

/// What the returns of one call have given so far.
pub struct Returns {
    selector: Var,
    /// Each with the variable that carries its array index out of the function.
    options: Vec<(Rc<Pointer>, Option<Var>)>,
}

impl Translator<'_> {
    pub(super) fn opaque_result(&mut self) -> Returns {
        Returns { selector: self.b.var(Elem::I32.vector()), options: Vec::new() }
    }

    pub(super) fn return_opaque(&mut self, returns: &mut Returns, value: Item) -> Result<()> {
        let (selector, options) = match &value {
            Item::Choice(choice) => (choice.selector, &choice.options[..]),
            _ => (self.b.int(0), std::slice::from_ref(&value)),
        };
        let selector = self.b.iadd(selector, returns.options.len() as u32);
        self.b.set(returns.selector, selector);
        for option in options {
            let Item::Pointer(pointer) = option else { bail!("an image or a sampler is needed") };
            let element = pointer.element.filter(|&element| self.b.known(element).is_none());
            let element = element.map(|element| self.b.splat(element));
            returns.options.push((Rc::clone(pointer), element.map(|element| self.b.var_with(element))));
        }
        self.spend(options.len())
    }

    pub(super) fn returned_opaque(&mut self, returns: Returns) -> Item {
        let option = |(mut pointer, element): (Rc<Pointer>, Option<Var>)| {
            if let Some(element) = element {
                Rc::make_mut(&mut pointer).element = Some(self.b.get(element));
            }
            Item::Pointer(pointer)
        };
        match <[Item; 1]>::try_from(returns.options.into_iter().map(option).collect::<Vec<Item>>()) {
            Ok([only]) => only,
            Err(options) => Item::Choice(Rc::new(Choice { selector: self.b.get(returns.selector), options })),
        }
    }

    /// Translates an instruction once for each image or sampler that its operands may be.
    pub(super) fn for_each_choice(
        &mut self,
        inst: &Instruction,
        translate: fn(&mut Self, &Instruction) -> Result<()>,
    ) -> Result<()> {
        let operands = match inst.op {
            Spv::ImageWrite => 0..1,
            Spv::SampledImage => 2..4,
            _ => 2..3,
        };
        for index in operands {
            let id = inst.word(index)?;
            if let Item::Choice(choice) = self.item(id)? {
                let bound = self.items.remove(&id);
                let outcome = self.branch_on(&choice, id, inst, translate);
                self.items.extend(bound.map(|bound| (id, bound)));
                return outcome;
            }
        }
        translate(self, inst)
    }

    fn branch_on(
        &mut self,
        choice: &Choice,
        id: u32,
        inst: &Instruction,
        translate: fn(&mut Self, &Instruction) -> Result<()>,
    ) -> Result<()> {
        let ty = if inst.op == Spv::ImageWrite { None } else { Some(self.ty(inst.result_type()?)?) };
        self.spend(choice.options.len())?;
        if ty.as_ref().is_some_and(|ty| ty.is_opaque()) {
            let mut options = Vec::new();
            for option in &choice.options {
                self.bind(id, option.clone())?;
                self.for_each_choice(inst, translate)?;
                options.push(self.item(inst.result_id()?)?);
            }
            let result = Choice { selector: choice.selector, options };
            return self.bind(inst.result_id()?, Item::Choice(Rc::new(result)));
        }
        let (vars, merge) = (ty.map(|ty| self.new_vars(&ty)).transpose()?, self.b.new_block());
        for (option, index) in choice.options.iter().zip(0..) {
            let (is_this, next) = (self.b.ieq(choice.selector, index), self.b.new_block());
            self.b.require(is_this, next);
            self.bind(id, option.clone())?;
            self.for_each_choice(inst, translate)?;
            if let Some(vars) = &vars {
                self.assign(vars.clone(), inst.result_id()?)?;
            }
            self.b.jump(merge);
            self.b.switch_to(next);
        }
        self.b.enter(merge);
        let Some(vars) = vars else { return Ok(()) };
        let scalars = vars.map(|var| self.b.get(Var(var))).collect();
        self.define(inst, scalars)
    }
}
