//! Writes a program as GLSL or as WGSL.

use super::syntax::*;
use super::types::{Kind, Scalar, Type};

const GLSL_EXTENSIONS: [&str; 10] = [
    "EXT_shader_explicit_arithmetic_types",
    "EXT_shader_8bit_storage",
    "EXT_shader_16bit_storage",
    "EXT_shader_subgroup_extended_types_int8",
    "EXT_shader_subgroup_extended_types_int16",
    "EXT_shader_subgroup_extended_types_int64",
    "KHR_shader_subgroup_arithmetic",
    "KHR_shader_subgroup_ballot",
    "KHR_shader_subgroup_shuffle",
    "KHR_shader_subgroup_vote",
];

struct Printer<'a> {
    program: &'a Program,
    is_wgsl: bool,
}

pub fn glsl(program: &Program) -> String {
    let extensions: String = GLSL_EXTENSIONS.map(|name| format!("#extension GL_{name} : require\n")).concat();
    let body = Printer { program, is_wgsl: false }.module();
    format!("#version 460\n{extensions}layout(local_size_x = {}) in;\n{body}", program.workgroup_size)
}

pub fn wgsl(program: &Program) -> String {
    format!("enable f16, wgpu_f64;\n{}", Printer { program, is_wgsl: true }.module())
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

impl Printer<'_> {
    fn ty(&self, ty: &Type) -> String {
        match (ty, self.is_wgsl) {
            (Type::Vector(Scalar { kind: Kind::Bool, .. }, _), _) => "bool".to_owned(),
            (&Type::Vector(Scalar { kind, bits }, count), is_wgsl) => {
                let word = ["", "uint", "int", "float"][kind as usize];
                match (count, is_wgsl) {
                    (1, false) => format!("{word}{bits}_t"),
                    (1, true) => format!("{}{bits}", &word[..1]),
                    (_, false) => format!("{}{bits}vec{count}", &word[..1]),
                    (_, true) => format!("vec{count}<{}{bits}>", &word[..1]),
                }
            }
            (Type::Matrix(column, count), is_wgsl) => {
                format!("mat{count}x{}{}", column.part_count(), if is_wgsl { "f" } else { "" })
            }
            (Type::Array(element, count), true) => format!("array<{}, {count}>", self.ty(element)),
            (Type::Array(element, count), false) => {
                let element = self.ty(element);
                let (name, inner) = element.split_at(element.find('[').unwrap_or(element.len()));
                format!("{name}[{count}]{inner}")
            }
            (Type::Struct(number, _), _) => format!("S{number}"),
        }
    }

    fn typed(&self, name: &str, ty: &Type) -> String {
        if self.is_wgsl { format!("{name}: {}", self.ty(ty)) } else { format!("{} {name}", self.ty(ty)) }
    }

    fn named(&self, variable: usize) -> String {
        self.typed(&format!("v{variable}"), &self.program.variables[variable].ty)
    }

    fn literal(&self, ty: &Type, mut values: &[i64]) -> String {
        let Some((Scalar { kind, bits }, 1)) = ty.vector() else {
            if self.is_wgsl && values.iter().all(|&value| value == 0) {
                return format!("{}()", self.ty(ty));
            }
            let parts =
                ty.parts().map(|part| self.literal(&part, values.split_off(..part.scalar_count()).unwrap()));
            return format!("{}({})", self.ty(ty), list(parts));
        };
        let (name, value) = (self.ty(ty), values[0]);
        match (kind, self.is_wgsl) {
            (Kind::Bool, _) => (value != 0).to_string(),
            (Kind::Float, _) => format!("{name}({value}.0)"),
            (Kind::Uint, _) if bits == 32 => format!("{value}u"),
            (Kind::Uint, true) => format!("{}lu", value as u64),
            (Kind::Int, true) if value == i64::MIN => format!("{name}({} - 1)", value + 1),
            (Kind::Int, true) => format!("{name}({value})"),
            _ if bits == 64 => format!("{name}({value:#x}ul)"),
            _ => format!("{name}({:#x}u)", value as u32),
        }
    }

    fn is_pointer(&self, variable: usize) -> bool {
        let mut parameters = self.program.functions.iter().flat_map(|function| &function.parameters);
        self.is_wgsl && parameters.any(|it| it.0 == variable && matches!(it.1, Passing::InOut | Passing::Out))
    }

    fn expr(&self, expr: &Expr) -> String {
        let args: Vec<String> = expr.args.iter().map(|arg| self.expr(arg)).collect();
        match (&expr.op, &args[..]) {
            (Op::Literal(values), _) => self.literal(&expr.ty, values),
            (&Op::Variable(index @ ..=GROUP), _) if !self.is_wgsl => {
                ["gl_LocalInvocationIndex", "gl_GlobalInvocationID.x", "gl_WorkGroupID.x"][index].to_owned()
            }
            (&Op::Variable(index), _) if self.is_pointer(index) => format!("(*v{index})"),
            (Op::Variable(index), _) => format!("v{index}"),
            (Op::Member(index), [whole]) => format!("{whole}.m{index}"),
            (Op::Index, [whole, index]) => format!("{whole}[{index}]"),
            (Op::Swizzle(components), [whole]) => {
                format!(
                    "{whole}.{}",
                    components.iter().map(|&it| ['x', 'y', 'z', 'w'][it as usize]).collect::<String>()
                )
            }
            (Op::Operator(operator), [a]) => format!("({operator}{a})"),
            (Op::Operator(operator), [a, b]) => format!("({a} {operator} {b})"),
            (Op::Function("bitCount"), [a]) if self.is_wgsl => format!("countOneBits({a})"),
            (Op::Function(name), _) => format!("{name}({})", list(args)),
            (Op::Select, [condition, a, b]) if self.is_wgsl => format!("select({b}, {a}, {condition})"),
            (Op::Select, [condition, a, b]) => format!("({condition} ? {a} : {b})"),
            _ => format!("{}({})", self.ty(&expr.ty), list(args)),
        }
    }

    fn declaration(&self, variable: usize, value: &str) -> String {
        let keyword = match self.program.variables[variable].class {
            _ if !self.is_wgsl => "",
            Class::Fixed => "let ",
            _ => "var ",
        };
        format!("{keyword}{} = {value};", self.named(variable))
    }

    fn block(&self, statements: &[Statement]) -> String {
        let lines: Vec<String> = statements.iter().map(|statement| self.statement(statement)).collect();
        format!("{{\n  {}\n}}", lines.join("\n").replace('\n', "\n  "))
    }

    fn statement(&self, statement: &Statement) -> String {
        match statement {
            Statement::Declare(variable, value) => self.declaration(*variable, &self.expr(value)),
            Statement::Assign(place, value) => format!("{} = {};", self.expr(place), self.expr(value)),
            Statement::Call { result, function, args } => {
                let parameters = self.program.functions[*function].parameters.iter();
                let pass = |(parameter, arg): (&(usize, Passing), &Expr)| {
                    format!("{}{}", if self.is_pointer(parameter.0) { "&" } else { "" }, self.expr(arg))
                };
                let call = format!("f{function}({})", list(parameters.zip(args).map(pass)));
                result.map_or(format!("{call};"), |result| self.declaration(result, &call))
            }
            Statement::If(condition, then, otherwise) => {
                let rest = if otherwise.is_empty() {
                    String::new()
                } else {
                    format!(" else {}", self.block(otherwise))
                };
                format!("if ({}) {}{rest}", self.expr(condition), self.block(then))
            }
            Statement::Loop { counter, limit, is_tested_first, body } => {
                let start = format!("{} v{counter} = 0u;", if self.is_wgsl { "var" } else { "uint" });
                let (step, limit, body) = (format!("v{counter}++"), self.expr(limit), self.block(body));
                match (is_tested_first, self.is_wgsl) {
                    (true, _) => format!("for ({start} v{counter} < {limit}; {step}) {body}"),
                    (false, false) => format!("{start}\ndo {body} while (++v{counter} < {limit});"),
                    (false, true) => {
                        format!(
                            "{start}\nloop {{ {body} continuing {{ {step}; break if v{counter} >= {limit}; }} }}"
                        )
                    }
                }
            }
            Statement::Switch(selector, cases) => {
                let cases: String = cases.iter().map(|case| self.case(case)).collect();
                format!("switch ({}) {{\n{cases}}}", self.expr(selector))
            }
            Statement::Break => "break;".to_owned(),
            Statement::Continue => "continue;".to_owned(),
            Statement::Return(value) => {
                format!("return {};", value.as_ref().map_or(String::new(), |it| self.expr(it)))
            }
            Statement::Barrier if self.is_wgsl => "storageBarrier(); workgroupBarrier();".to_owned(),
            Statement::Barrier => "groupMemoryBarrier(); barrier();".to_owned(),
            Statement::Subgroup(variable, name, value) => {
                let end = match *name {
                    "ShuffleXor" => ", 1u)",
                    "Ballot" => ").x",
                    _ => ")",
                };
                self.declaration(*variable, &format!("subgroup{name}({}{end}", self.expr(value)))
            }
            Statement::AtomicAdd(place, value) => {
                format!(
                    "atomicAdd({}{}, {});",
                    if self.is_wgsl { "&" } else { "" },
                    self.expr(place),
                    self.expr(value)
                )
            }
        }
    }

    fn case(&self, case: &Case) -> String {
        let labels = match &case.labels[..] {
            [] => "default:".to_owned(),
            labels if self.is_wgsl => {
                format!("case {}:", list(labels.iter().map(|label| format!("{label}u"))))
            }
            labels => labels.iter().map(|label| format!("case {label}u:")).collect(),
        };
        format!(
            "{labels} {}{}\n",
            self.block(&case.body),
            if self.is_wgsl || case.falls_through { "" } else { " break;" }
        )
    }

    fn global(&self, index: usize) -> String {
        let (Variable { ty, class, contents, .. }, named) =
            (&self.program.variables[index], self.named(index));
        let binding = self.program.variables[..index].iter().filter(|it| it.class.is_bound()).count();
        let bound = |glsl: &str, wgsl: &str, named: &str| match self.is_wgsl {
            true => format!("@group(0) @binding({binding}) var<{wgsl}> {named};\n"),
            false => format!("layout(binding = {binding}) {glsl} B{binding} {{ {named}; }};\n"),
        };
        match (class, self.is_wgsl) {
            (Class::BuiltIn, true) => format!("var<private> {named};\n"),
            (Class::BuiltIn | Class::Local | Class::Fixed, _) => String::new(),
            (Class::Private, true) => format!("var<private> {named} = {};\n", self.literal(ty, contents)),
            (Class::Private, false) => format!("{named} = {};\n", self.literal(ty, contents)),
            (Class::Table, _) => format!("const {named} = {};\n", self.literal(ty, contents)),
            (Class::Shared, true) => format!("var<workgroup> {named};\n"),
            (Class::Shared, false) => format!("shared {named};\n"),
            (Class::Uniform, _) => bound("uniform", "uniform", &named),
            (Class::ReadOnlyBuffer, _) => bound("readonly buffer", "storage, read", &named),
            (Class::Buffer, _) => bound("buffer", "storage, read_write", &named),
            (Class::Atomics, _) => {
                bound("buffer", "storage, read_write", &named.replace("<u32", "<atomic<u32>"))
            }
        }
    }

    fn function(&self, index: usize, Function { parameters, result, body }: &Function) -> String {
        let (is_main, body) = (index + 1 == self.program.functions.len(), self.block(body));
        if !self.is_wgsl {
            let parameter = |&(variable, passing): &(usize, Passing)| {
                format!("{} {}", ["in", "const in", "inout", "out"][passing as usize], self.named(variable))
            };
            let name = if is_main { "main".to_owned() } else { format!("f{index}") };
            let result = result.as_ref().map_or("void".to_owned(), |ty| self.ty(ty));
            return format!("{result} {name}({}) {body}\n", list(parameters.iter().map(parameter)));
        }
        if is_main {
            return format!(
                "@compute @workgroup_size({}) fn main(@builtin(local_invocation_index) local: u32,
                @builtin(global_invocation_id) global: vec3u, @builtin(workgroup_id) group: vec3u) {{
                v{LOCAL_INDEX} = local; v{GLOBAL_INDEX} = global.x; v{GROUP} = group.x;{}\n",
                self.program.workgroup_size,
                &body[1..]
            );
        }
        let mut copies = String::new();
        let parameters = list(parameters.iter().map(|&(variable, passing)| {
            let ty = self.ty(&self.program.variables[variable].ty);
            match passing {
                Passing::In => {
                    copies += &format!(" var v{variable} = p{variable};");
                    format!("p{variable}: {ty}")
                }
                Passing::ConstIn => self.named(variable),
                Passing::InOut | Passing::Out => format!("v{variable}: ptr<function, {ty}>"),
            }
        }));
        let result = result.as_ref().map_or(String::new(), |ty| format!("-> {}", self.ty(ty)));
        format!("fn f{index}({parameters}) {result} {{{copies}{}\n", &body[1..])
    }

    fn module(&self) -> String {
        let (separator, end) = if self.is_wgsl { (", ", "") } else { ("; ", ";") };
        let structs = self.program.structs.iter().map(|ty| {
            let members =
                ty.parts().enumerate().map(|(index, it)| self.typed(&format!("m{index}"), &it) + separator);
            format!("struct {} {{ {}}}{end}\n", self.ty(ty), members.collect::<String>())
        });
        let globals = (0..self.program.variables.len()).map(|index| self.global(index));
        let functions = self.program.functions.iter().enumerate().map(|(index, it)| self.function(index, it));
        structs.chain(globals).chain(functions).collect()
    }
}
