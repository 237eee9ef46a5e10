//! LIBSVM's option strings, such as `-s 0 -t 2 -c 8`.
//!
//! LIBSVM reads `-g 1/13` as 1 and stops at the first word that it does not expect. Here
//! anything that would be misread is an error that names the word.

use super::params::{Params, SvmType};
use crate::Result;
use crate::error::{ensure, invalid};
use crate::kernel::KernelType;

#[derive(Clone, Debug, Default)]
pub struct TrainOptions {
    pub params: Params,
    /// The number of folds, if cross-validation is asked for instead of a model.
    pub folds: Option<usize>,
    pub quiet: bool,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct PredictOptions {
    pub probability: bool,
    pub quiet: bool,
    pub warnings: Vec<String>,
}

impl TrainOptions {
    pub fn parse(text: &str) -> Result<Self> {
        let mut options = Self::default();
        let mut words = Words::new(text);
        let Self { params, folds, quiet, .. } = &mut options;
        while let Some(flag) = words.flag() {
            match flag {
                "-s" => params.svm_type = SvmType::ALL[words.integer(0, 4)?],
                "-t" => params.kernel.kind = KernelType::ALL[words.integer(0, 4)?],
                "-d" => params.kernel.degree = words.integer(0, i32::MAX as usize)? as u32,
                "-g" => params.kernel.gamma = words.real()?,
                "-r" => params.kernel.coef0 = words.real()?,
                "-c" => params.c = words.real()?,
                "-n" => params.nu = words.real()?,
                "-p" => params.epsilon = words.real()?,
                "-m" => params.memory = words.real()?,
                "-e" => params.tolerance = words.real()?,
                "-h" => params.shrinking = words.switch()?,
                "-b" => params.probability = words.switch()?,
                "-v" => *folds = Some(words.integer(2, i32::MAX as usize)?),
                "-q" => *quiet = true,
                _ => {
                    let label =
                        flag.strip_prefix("-w").and_then(number).filter(|l| l.fract() == 0.0);
                    let known =
                        "-s -t -d -g -r -c -n -p -m -e -h -b -v -q and -w with a label, as in -w1";
                    let label = label.ok_or_else(|| words.unknown(known))?;
                    params.class_weights.given.push((label, words.real()?));
                }
            }
        }
        options.params.check()?;
        Ok(Self { warnings: words.warnings, ..options })
    }
}

impl PredictOptions {
    pub fn parse(text: &str) -> Result<Self> {
        let mut options = Self::default();
        let mut words = Words::new(text);
        while let Some(flag) = words.flag() {
            match flag {
                "-b" => options.probability = words.switch()?,
                "-q" => options.quiet = true,
                _ => return Err(words.unknown("-b and -q")),
            }
        }
        Ok(Self { warnings: words.warnings, ..options })
    }
}

struct Words<'a> {
    rest: std::str::SplitWhitespace<'a>,
    flag: &'a str,
    warnings: Vec<String>,
}

impl<'a> Words<'a> {
    fn new(text: &'a str) -> Self {
        Self { rest: text.split_whitespace(), flag: "", warnings: Vec::new() }
    }

    fn flag(&mut self) -> Option<&'a str> {
        self.flag = self.rest.next()?;
        Some(self.flag)
    }

    fn unknown(&self, known: &str) -> crate::Error {
        invalid!(
            "unknown option {:?}; the options are {known}, with a space before each value",
            self.flag
        )
    }

    fn real(&mut self) -> Result<f64> {
        let flag = self.flag;
        let word = self.rest.next().ok_or_else(|| invalid!("option {flag} needs a value"))?;
        if let Some(value) = number(word) {
            return Ok(value);
        }
        let (value, glued) = split_glued(word)
            .ok_or_else(|| invalid!("option {flag} needs a plain, finite number, not {word:?}"))?;
        self.warnings.push(format!(
            "{glued:?} in \"{flag} {word}\" was ignored, as LIBSVM ignores it; it lacks its spaces"
        ));
        Ok(value)
    }

    fn integer(&mut self, least: usize, most: usize) -> Result<usize> {
        let (value, flag) = (self.real()?, self.flag);
        ensure!(
            value.fract() == 0.0 && (least as f64..=most as f64).contains(&value),
            "option {flag} needs a whole number from {least} to {most}, not {value}"
        );
        Ok(value as usize)
    }

    fn switch(&mut self) -> Result<bool> {
        Ok(self.integer(0, 1)? == 1)
    }
}

fn number(word: &str) -> Option<f64> {
    word.parse().ok().filter(|value: &f64| value.is_finite())
}

/// Splits a word such as `0.011-v3`, which many published scripts contain and rely on.
fn split_glued(word: &str) -> Option<(f64, &str)> {
    let (value, glued) = word.split_at(word.rfind('-')?);
    number(glued[1..].strip_prefix(|letter: char| letter.is_ascii_lowercase())?)?;
    Some((number(value)?, glued))
}
