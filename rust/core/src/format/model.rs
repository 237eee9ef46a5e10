//! Model files: a header of `key value ...` lines, `SV`, then a line for each support vector.

use std::path::Path;

use super::POLL_NUMBERS;
use super::input::Input;
use super::output::OutputFile;
use super::rows::{Leading, RowReader, Syntax, write_rows};
use super::text::{Cursor, Text};
use crate::control::Control;
use crate::data::{Matrix, append, copied, push};
use crate::error::{ensure, invalid};
use crate::kernel::{Formula, Kernel, KernelType};
use crate::svm::{MAX_CLASSES, Model, ModelParts, SvmType};
use crate::{Error, Result};

/// The key and version that start the file of a model with a combined kernel. LIBSVM does not know
/// the key, so it refuses such a file instead of misreading it.
const EXTENSION: (&str, usize) = ("margrave_format", 1);

const KEYS: [&str; 16] = [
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
    "SV",
];

pub fn parse_model(mut input: Input, control: &Control) -> Result<Model> {
    let path = input.path;
    let mut header = Header { path, control, entries: Vec::new() };
    let mut body = None;
    while let Some(text) = input.next_block()? {
        let dotted = without_commas(text.bytes)?;
        let text = dotted.as_ref().map_or(text, |bytes| text.replaced(bytes));
        let mut span = text.span();
        if body.is_none()
            && let Some(end) = header.read(text)?
        {
            body = Some(header.body()?);
            span.start = end.min(span.end);
        }
        if let Some((_, rows)) = &mut body {
            let last_line = text.bytes[span.clone()].rsplit(|byte| b"\n\r".contains(byte)).next();
            if Cursor(last_line.unwrap_or_default()).has_more() {
                let cause = "the file is cut short: its last line has no end; if you know that it \
                             is whole, add a newline";
                return Err(text.error(span.end, cause));
            }
            rows.read(text, span, control)?;
        }
    }
    let Some((mut parts, rows)) = body else {
        return Err(input.error_at_end("the file is empty or cut short: it has no line \"SV\""));
    };
    let (coefficients, vectors, zero_based) = rows.finish()?;
    (parts.coefficients, parts.vectors) = (coefficients, vectors);
    parts.zero_based = Some(zero_based);
    header.check_counts(&parts)?;
    Model::new(parts).map_err(|error| invalid!("{}: {error}", path.display()))
}

/// Up to 3.11, LIBSVM wrote the locale's decimal comma. A comma means nothing else here.
fn without_commas(bytes: &[u8]) -> Result<Option<Vec<u8>>> {
    if memchr::memchr(b',', bytes).is_none() {
        return Ok(None);
    }
    let mut dotted = copied(bytes)?;
    dotted.iter_mut().filter(|byte| **byte == b',').for_each(|byte| *byte = b'.');
    Ok(Some(dotted))
}

struct Header<'a> {
    path: &'a Path,
    control: &'a Control<'a>,
    entries: Vec<Entry>,
}

/// A key of the header, its line number, and the text of its values.
struct Entry {
    key: &'static str,
    line: usize,
    values: Vec<u8>,
}

impl Header<'_> {
    /// Reads a block up to the line `SV`, and returns the offset past that line if it is there.
    /// As in LIBSVM, a line break between words counts as a space.
    fn read(&mut self, text: Text) -> Result<Option<usize>> {
        for (number, (offset, mut line)) in text.numbered_lines() {
            let (first, mut values) = (line, line.0);
            while let (before, Some(word)) = (line.0, line.word()) {
                let Some(key) = KEYS.into_iter().find(|key| key.as_bytes() == word) else {
                    if before.len() == first.0.len() && !self.expects(first) {
                        // A file that stops inside a key is cut short, as the caller will say.
                        if KEYS.iter().any(|key| key.as_bytes().starts_with(&text.bytes[offset..]))
                        {
                            return Ok(None);
                        }
                        let cause = format!("{} is not a key of a LIBSVM model", first.quote());
                        return Err(text.error(offset, cause));
                    }
                    continue;
                };
                self.add_values(&values[..values.len() - before.len()])?;
                if self.entries.len() > 2 * KEYS.len() {
                    return Err(text.error(offset, "the header repeats its keys over and over"));
                }
                self.entries.push(Entry { key, line: number, values: Vec::new() });
                values = line.0;
                match key {
                    "SV" => return Ok(Some(text.line_end(offset))),
                    "formula" => break,
                    _ => {}
                }
            }
            self.add_values(values)?;
        }
        Ok(None)
    }

    /// Whether a line that starts without a key can belong to the latest key.
    fn expects(&self, mut line: Cursor) -> bool {
        let latest = self.entries.last().filter(|_| line.has_more());
        latest.is_some_and(|entry| line.number().is_some() || !Cursor(&entry.values).has_more())
    }

    fn add_values(&mut self, words: &[u8]) -> Result<()> {
        let Some(Entry { values, .. }) = self.entries.last_mut() else { return Ok(()) };
        push(values, b' ').and_then(|()| append(values, words))
    }

    fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries.iter().rfind(|entry| entry.key == key)
    }

    /// The model that the header describes, and a reader for its support vectors.
    fn body(&self) -> Result<(ModelParts, RowReader)> {
        for Entry { key, values, .. } in &self.entries {
            if values.trim_ascii() != self.values(key).0.trim_ascii() {
                return Err(self.error(key, format!("{key} occurs twice, with different values")));
            }
        }
        let parts = self.parts()?;
        let syntax = Syntax {
            leading: Leading::Coefficients(self.class_count()? - 1),
            zero_based: (parts.kernel.kind == KernelType::Precomputed).then_some(true),
        };
        Ok((parts, RowReader::new(syntax)))
    }

    fn check_counts(&self, parts: &ModelParts) -> Result<()> {
        let promised = self.integer("total_sv", 0, i32::MAX as usize)?;
        let (found, classes) = (parts.vectors.rows(), parts.class_count());
        if promised != found {
            let hint = if found < promised { "; it may be cut short" } else { "" };
            let cause =
                format!("total_sv is {promised}, but the file holds {found} support vectors{hint}");
            return Err(self.error("total_sv", cause));
        }
        if classes != self.class_count()? {
            let cause = format!("nr_class should be {classes} for this svm_type and these labels");
            return Err(self.error("nr_class", cause));
        }
        if classes == 1 && found > 0 {
            return Err(self.error("total_sv", "a model of one class has no support vectors"));
        }
        Ok(())
    }

    fn class_count(&self) -> Result<usize> {
        self.integer("nr_class", 1, MAX_CLASSES)
    }

    /// The model without its support vectors.
    fn parts(&self) -> Result<ModelParts> {
        let (extension, version) = EXTENSION;
        if self.entry(extension).is_some() && self.integer(extension, 1, usize::MAX)? > version {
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
        // LIBSVM ignores the lists that a model's type does not use, and R writes some.
        let list_if = |used: bool, key| if used { self.list(key) } else { Ok(Vec::new()) };
        let (classifier, one_class) = (svm_type.is_classifier(), svm_type == SvmType::OneClass);
        let sigmoids = classifier && self.entry("probA").and(self.entry("probB")).is_some();
        let sizes = list_if(classifier, "nr_sv")?;
        if sizes.len() > MAX_CLASSES || sizes.iter().any(|&n| n < 0.0 || n.fract() != 0.0) {
            return Err(self.error("nr_sv", "nr_sv must hold counts, one for each class"));
        }
        Ok(ModelParts {
            formula: self.formula()?,
            labels: list_if(classifier, "label")?,
            class_sizes: sizes.into_iter().map(|size| size as usize).collect(),
            rho: self.list("rho")?,
            prob_a: list_if(sigmoids || svm_type.is_regression(), "probA")?,
            prob_b: list_if(sigmoids, "probB")?,
            density_marks: list_if(one_class, "prob_density_marks")?,
            ..ModelParts::new(svm_type, kernel)
        })
    }

    fn formula(&self) -> Result<Option<Formula>> {
        /// Twice the length of the longest valid formula. It keeps error messages short.
        const MOST_BYTES: usize = 64 << 10;
        let Some(Entry { values: words, .. }) = self.entry("formula") else { return Ok(None) };
        if words.len() > MOST_BYTES {
            return Err(self.error("formula", "the kernel's formula is too long"));
        }
        let formula = String::from_utf8_lossy(words).parse();
        formula.map(Some).map_err(|error: Error| self.error("formula", error.to_string()))
    }

    /// The values of `key`, which are empty if the key is absent.
    fn values(&self, key: &str) -> Cursor<'_> {
        Cursor(self.entry(key).map_or(&[], |entry| &entry.values))
    }

    fn list(&self, key: &str) -> Result<Vec<f64>> {
        let (mut line, mut list) = (self.values(key), Vec::new());
        self.control.run(0.0, |job| {
            while line.has_more() {
                let Some(value) = line.number() else {
                    return Err(self.error(key, format!("{} is not a number", line.quote())));
                };
                push(&mut list, value)?;
                if list.len().is_multiple_of(POLL_NUMBERS) {
                    job.check()?;
                }
            }
            Ok(list)
        })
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
        let mut rest = self.values(key);
        let word = rest.word().unwrap_or_default();
        if rest.has_more() {
            return Err(self.error(key, format!("{} is not a key of a LIBSVM model", rest.quote())));
        }
        // Ports of LIBSVM write the names of its constants, such as EPSILON_SVR and POLY.
        let lower = word.to_ascii_lowercase();
        let full = if lower == b"poly" { b"polynomial" } else { &lower[..] };
        all.iter().copied().find(|&choice| full == name(choice).as_bytes()).ok_or_else(|| {
            let names: Vec<_> = all.iter().map(|&choice| name(choice)).collect();
            let (names, found) = (names.join(", "), Cursor(word).quote());
            self.error(key, format!("the header needs {key} with one of {names}, not {found}"))
        })
    }

    fn error(&self, key: &str, cause: impl Into<String>) -> Error {
        let line = self.entry(key).or(self.entries.last()).map_or(1, |entry| entry.line);
        Error::Format { path: self.path.into(), line, cause: cause.into() }
    }
}

pub fn write_model(path: &Path, model: &Model, control: &Control) -> Result<()> {
    for &label in &model.labels {
        ensure!(
            label == f64::from(label as i32),
            "LIBSVM's model files cannot hold class label {label}, which is no 32-bit integer; \
             relabel the class, or save the model as .mat or a pickle"
        );
    }
    let zero_based = model.kernel.kind == KernelType::Precomputed || model.zero_based == Some(true);
    let mut out = OutputFile::create(path)?;
    write_header(&mut out, model, control)?;
    let vectors = Matrix::Sparse(model.vectors.borrowed());
    write_rows(&mut out, &model.coefficients, &vectors, zero_based, control)?;
    out.finish()
}

fn write_header(out: &mut OutputFile, model: &Model, control: &Control) -> Result<()> {
    let Kernel { kind, degree, gamma, coef0 } = model.kernel;
    let classifier = model.svm_type.is_classifier();
    let sizes: Vec<f64> = model.class_sizes.iter().map(|&size| size as f64).collect();
    let types = format!("svm_type {}\nkernel_type {}\n", model.svm_type.name(), kind.name());
    let words = match &model.formula {
        Some(formula) => format!("{} {}\n{types}formula {formula}\n", EXTENSION.0, EXTENSION.1),
        None => types,
    };
    out.write(words.as_bytes())?;
    let lines = [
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
    ];
    let lines: Vec<_> = lines.into_iter().filter(|line| line.1).collect();
    out.write_lines(lines.len(), model.rho.len(), control, |i, line| {
        let (key, _, values) = lines[i];
        line.word(key.as_bytes());
        values.iter().for_each(|&value| line.number(value));
        line.trim();
        Ok(())
    })
}
