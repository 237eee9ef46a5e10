//! Model files: a header of `key value ...` lines, `SV`, then a line for each support vector.

use std::collections::HashMap;
use std::path::Path;

use super::output::Output;
use super::rows::{BYTE_COST, Rows, Syntax, write_rows};
use super::text::{Cursor, Text, push_number};
use crate::Result;
use crate::control::Control;
use crate::data::Matrix;
use crate::error::{ensure, invalid};
use crate::kernel::{Kernel, KernelType};
use crate::svm::{MAX_CLASSES, Model, ModelParts, SvmType};

/// Starts a model with a combined kernel. LIBSVM refuses the key, as it should.
const EXTENSION: (&str, usize) = ("margrave_format", 1);

const KEYS: [&str; 15] = [
    EXTENSION.0,
    "formula",
    "svm_type",
    "kernel_type",
    "degree",
    "gamma",
    "coef0",
    "nr_class",
    "total_sv",
    "rho",
    "label",
    "probA",
    "probB",
    "prob_density_marks",
    "nr_sv",
];

pub fn parse_model(path: &Path, bytes: &[u8], control: &Control) -> Result<Model> {
    // Up to 3.11, LIBSVM wrote the locale's decimal comma. A comma means nothing else here.
    let dotted: Option<Vec<u8>> = memchr::memchr(b',', bytes)
        .map(|_| bytes.iter().map(|&byte| if byte == b',' { b'.' } else { byte }).collect());
    let text = Text::new(path, dotted.as_deref().unwrap_or(bytes));
    let header = Header::parse(text)?;
    let mut parts = header.parts()?;

    let end = text.bytes.len();
    let last_line = text.bytes.rsplit(|byte| b"\n\r".contains(byte)).next().unwrap_or_default();
    if end > header.end && Cursor(last_line).has_more() {
        let cause = "the file is cut short: its last line has no end; if you know that it is \
                     whole, add a newline";
        return Err(text.error(end, cause));
    }
    let precomputed = parts.kernel.kind == KernelType::Precomputed;
    let syntax = Syntax {
        heads: (header.integer("nr_class", 1, MAX_CLASSES)? - 1, "coefficient"),
        zero_based: precomputed.then_some(true),
    };
    let Rows { heads, x, zero_based } =
        control.run(BYTE_COST * end as f64, |job| syntax.parse(text, header.end, job))?;
    let (promised, found) = (header.integer("total_sv", 0, i32::MAX as usize)?, x.rows());
    if promised != found {
        let hint = if found < promised { "; it may be cut short" } else { "" };
        let cause =
            format!("total_sv is {promised}, but the file holds {found} support vectors{hint}");
        return Err(header.error("total_sv", cause));
    }
    if parts.class_count() != syntax.heads.0 + 1 {
        let cause = format!(
            "nr_class should be {} for this svm_type and these labels",
            parts.class_count()
        );
        return Err(header.error("nr_class", cause));
    }
    (parts.coefficients, parts.vectors, parts.zero_based) = (heads, x, Some(zero_based));
    Model::new(parts).map_err(|error| invalid!("{}: {error}", path.display()))
}

struct Header<'a> {
    text: Text<'a>,
    /// The offset and the values of each key.
    lines: HashMap<&'static str, (usize, Cursor<'a>)>,
    /// The offset past the line `SV`.
    end: usize,
}

impl<'a> Header<'a> {
    fn parse(text: Text<'a>) -> Result<Self> {
        let mut lines = HashMap::new();
        for (offset, line) in text.lines(0..text.bytes.len()) {
            let mut values = line;
            let word = values.word().unwrap_or_default();
            if word == b"SV" {
                return Ok(Self { text, lines, end: text.line_end(offset) });
            }
            let Some(key) = KEYS.into_iter().find(|key| key.as_bytes() == word) else {
                let rest = &text.bytes[offset..];
                if KEYS.iter().chain(&["SV"]).any(|key| key.as_bytes().starts_with(rest)) {
                    break;
                }
                return Err(
                    text.error(offset, format!("{} is not a key of a LIBSVM model", line.quote()))
                );
            };
            if lines.insert(key, (offset, values)).is_some() {
                return Err(text.error(offset, format!("{key} occurs twice")));
            }
        }
        Err(text.error(text.bytes.len(), "the file is empty or cut short: it has no line \"SV\""))
    }

    /// The model without its support vectors.
    fn parts(&self) -> Result<ModelParts> {
        let (extension, version) = EXTENSION;
        if self.lines.contains_key(extension) && self.integer(extension, 1, usize::MAX)? > version {
            return Err(self.error(extension, "this model is in a later format; upgrade margrave"));
        }
        let svm_type = self.choice("svm_type", &SvmType::ALL, SvmType::name)?;
        let kind = self.choice("kernel_type", &KernelType::ALL, KernelType::name)?;
        let mut kernel = Kernel { kind, degree: 0, gamma: 0.0, coef0: 0.0 };
        if kind == KernelType::Polynomial {
            kernel.degree = self.integer("degree", 0, i32::MAX as usize)? as u32;
        }
        if kind.has_gamma() {
            kernel.gamma = self.real("gamma")?;
        }
        if kind.has_coef0() {
            kernel.coef0 = self.real("coef0")?;
        }
        let sizes = self.list("nr_sv")?;
        if sizes.iter().any(|&size| size < 0.0 || size.fract() != 0.0) {
            return Err(self.error("nr_sv", "nr_sv must hold counts"));
        }
        let formula =
            self.lines.get("formula").map(|line| String::from_utf8_lossy(line.1.0).parse());
        Ok(ModelParts {
            formula: formula
                .transpose()
                .map_err(|error: crate::Error| self.error("formula", error.to_string()))?,
            labels: self.list("label")?,
            class_sizes: sizes.into_iter().map(|size| size as usize).collect(),
            rho: self.list("rho")?,
            prob_a: self.list("probA")?,
            prob_b: self.list("probB")?,
            density_marks: self.list("prob_density_marks")?,
            ..ModelParts::new(svm_type, kernel)
        })
    }

    /// The numbers after `key`; none if it is absent.
    fn list(&self, key: &str) -> Result<Vec<f64>> {
        let mut line = self.lines.get(key).map_or(Cursor(b""), |line| line.1);
        let mut values = Vec::new();
        while line.has_more() {
            let value = line.number();
            values.push(
                value
                    .ok_or_else(|| self.error(key, format!("{} is not a number", line.quote())))?,
            );
        }
        Ok(values)
    }

    fn real(&self, key: &str) -> Result<f64> {
        match self.list(key)?[..] {
            [value] => Ok(value),
            _ => Err(self.error(key, format!("the header needs {key} with one number"))),
        }
    }

    fn integer(&self, key: &str, least: usize, most: usize) -> Result<usize> {
        let value = self.real(key)?;
        if value.fract() != 0.0 || !(least as f64..=most as f64).contains(&value) {
            return Err(self.error(
                key,
                format!("{key} must be a whole number from {least} to {most}, not {value}"),
            ));
        }
        Ok(value as usize)
    }

    fn choice<T: Copy>(&self, key: &str, all: &[T], name: fn(T) -> &'static str) -> Result<T> {
        let word = self.lines.get(key).and_then(|&(_, mut line)| line.word());
        all.iter().copied().find(|&choice| word == Some(name(choice).as_bytes())).ok_or_else(|| {
            let names: Vec<_> = all.iter().map(|&choice| name(choice)).collect();
            self.error(key, format!("the header needs {key} with one of {}", names.join(", ")))
        })
    }

    fn error(&self, key: &str, cause: impl Into<String>) -> crate::Error {
        self.text.error(self.lines.get(key).map_or(self.end - 1, |line| line.0), cause)
    }
}

pub fn write_model(path: &Path, model: &Model, control: &Control) -> Result<()> {
    for &label in &model.labels {
        ensure!(
            label == f64::from(label as i32),
            "LIBSVM's model files cannot hold class label {label}, which is no 32-bit integer; \
             relabel the class or pickle the model"
        );
    }
    let Kernel { kind, degree, gamma, coef0 } = model.kernel;
    let classifier = model.svm_type.is_classifier();
    let sizes: Vec<f64> = model.class_sizes.iter().map(|&size| size as f64).collect();
    let types = format!("svm_type {}\nkernel_type {}\n", model.svm_type.name(), kind.name());
    let mut header = match &model.formula {
        Some(formula) => {
            format!("{} {}\n{types}formula {formula}\n", EXTENSION.0, EXTENSION.1).into_bytes()
        }
        None => types.into_bytes(),
    };
    for (key, applies, values) in [
        ("degree", kind == KernelType::Polynomial, &[f64::from(degree)][..]),
        ("gamma", kind.has_gamma(), &[gamma]),
        ("coef0", kind.has_coef0(), &[coef0]),
        ("nr_class", true, &[model.class_count() as f64]),
        ("total_sv", true, &[model.vectors.rows() as f64]),
        ("rho", true, &model.rho),
        ("label", classifier, &model.labels),
        ("probA", !model.prob_a.is_empty(), &model.prob_a),
        ("probB", !model.prob_b.is_empty(), &model.prob_b),
        ("prob_density_marks", !model.density_marks.is_empty(), &model.density_marks),
        ("nr_sv", classifier, &sizes),
        ("SV", true, &[]),
    ] {
        if applies {
            header.extend_from_slice(key.as_bytes());
            for &value in values {
                header.push(b' ');
                push_number(&mut header, value);
            }
            header.push(b'\n');
        }
    }

    let mut out = Output::create(path)?;
    out.write(&header)?;
    let vectors = Matrix::Sparse(model.vectors.borrowed());
    let zero_based = kind == KernelType::Precomputed || model.zero_based == Some(true);
    control.run(BYTE_COST * 20.0 * vectors.stored() as f64, |job| {
        write_rows(&mut out, &model.coefficients, &vectors, zero_based, job)
    })?;
    out.finish()
}
