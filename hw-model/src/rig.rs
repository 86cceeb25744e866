//! Runs a piece of microcode on vectors of words, for tests.

use tuff_isa::{Builder, Elem, LANES, Value, passes};
use tuff_shader_core::{Engine, Frames, Routine};

use crate::base::address_of_mut;
use crate::texture::Unit;

pub type Lanes = [u32; LANES];

pub struct Rig {
    routines: Vec<Routine>,
    outputs: usize,
    frames: Frames,
    unit: Unit,
}

impl Rig {
    /// `build` gets i32 vectors. Arguments 1 and 2 are those given to [`Rig::run`], and argument 3 is the unit.
    pub fn new(inputs: usize, build: impl FnOnce(&mut Builder, &[Value]) -> Vec<Value>) -> Rig {
        let mut b = Builder::default();
        let vectors = b.argument(0);
        let inputs: Vec<_> = (0..inputs)
            .map(|index| b.load(Elem::I32.vector(), vectors, index * size_of::<Lanes>()))
            .collect();
        let outputs = build(&mut b, &inputs);
        for (index, &output) in outputs.iter().enumerate() {
            b.store(vectors, (inputs.len() + index) * size_of::<Lanes>(), output);
        }
        let function = passes::optimise(b.finish());
        let engines = [Engine::Interp, Engine::Jit].into_iter().filter(|engine| engine.is_available());
        let routines = engines.map(|engine| Routine::new(function.clone(), engine).unwrap()).collect();
        Rig { routines, outputs: outputs.len(), frames: Frames::default(), unit: Unit::default() }
    }

    /// For microcode that must not run twice.
    pub fn keep_one_engine(&mut self) {
        self.routines.drain(..self.routines.len() - 1);
    }

    /// The outputs, on which the engines must agree.
    ///
    /// # Safety
    /// The microcode's accesses through `arguments` must be valid.
    pub unsafe fn run(&mut self, inputs: &[Lanes], [first, second]: [u64; 2]) -> Vec<Lanes> {
        let mut results = self.routines.iter().map(|routine| {
            let mut vectors = [inputs, &vec![[0; LANES]; self.outputs]].concat();
            let unit = address_of_mut(&mut self.unit);
            let arguments = [address_of_mut(&mut vectors[..]), first, second, unit];
            // SAFETY: there is a vector for each input and output, and the caller vouches for the rest.
            unsafe { routine.run(&mut self.frames, 1, arguments, &mut self.unit) }.unwrap();
            vectors.split_off(inputs.len())
        });
        let reference = results.next().unwrap();
        let agree =
            |(&a, &b): (&u32, &u32)| a == b || f32::from_bits(a).is_nan() && f32::from_bits(b).is_nan();
        assert!(results.all(|other| other.as_flattened().iter().zip(reference.as_flattened()).all(agree)));
        reference
    }
}
