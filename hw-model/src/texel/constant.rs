//! Encodes one colour on the host, by evaluating the encoder's microcode.

use std::sync::OnceLock;

use tuff_isa::{Args, Block, Builder, Function, Op, Value, eval};
use tuff_spec::{Format, Wire};

use super::{color_elem, encode};

/// Straight-line, lanewise code, in which every value comes after its operands.
struct Encoder {
    function: Function,
    color: [Value; 4],
    texel: Args,
}

impl Encoder {
    fn new(format: Format) -> Encoder {
        let mut b = Builder::default();
        let color = [(); 4].map(|()| b.add_param(Block::ENTRY, color_elem(format).vector()));
        let texel = encode(&mut b, format, color);
        Encoder { function: b.finish(), color, texel }
    }

    fn evaluate(&self, color: [u32; 4]) -> [u32; 4] {
        let mut values = vec![0; self.function.insts.len()];
        for (input, bits) in self.color.iter().zip(color) {
            values[input.index()] = bits.into();
        }
        for (index, inst) in self.function.insts.iter().enumerate() {
            let args = std::array::from_fn(|i| inst.args.get(i).map_or(0, |arg| values[arg.index()]));
            values[index] = match inst.op {
                Op::Param => continue,
                Op::Const => inst.imm,
                Op::Splat => args[0],
                op => eval::lane(op, inst.ty.elem, self.function.ty(inst.args[0]).elem, args, inst.imm),
            };
        }
        std::array::from_fn(|i| self.texel.get(i).map_or(0, |word| values[word.index()] as u32))
    }
}

/// The words that [`encode`] gives for the bits of a colour, padded with zeros.
pub fn encode_constant(format: Format, color: [u32; 4]) -> [u32; 4] {
    static ENCODERS: [OnceLock<Box<Encoder>>; 256] = [const { OnceLock::new() }; 256];
    let mut code = [0];
    format.encode(&mut code);
    ENCODERS[usize::from(code[0])].get_or_init(|| Box::new(Encoder::new(format))).evaluate(color)
}
