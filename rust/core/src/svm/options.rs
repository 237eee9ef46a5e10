//! LIBSVM's options, such as `-s 0 -t 2 -c 8`, in a string or on a command line.
//!
//! LIBSVM reads `-g 1/13` as 1 and stops at the first word that it does not expect. Here
//! anything that would be misread is an error that names the word.

use std::ffi::{OsStr, OsString};

use super::naming::{Naming, Parameter};
use super::params::{Params, SvmType};
use crate::Result;
use crate::error::{ensure, invalid};
use crate::kernel::KernelType;
use crate::scaling::Interval;

/// The options of one program.
pub trait Options: Sized {
    fn read(words: &mut Words) -> Result<Self>;

    /// Reads the options that start a command line, and returns the words after them too.
    fn from_arguments(arguments: &[OsString]) -> Result<(Self, &[OsString])> {
        let mut words = Words { rest: arguments, files_follow: true, ..Words::default() };
        let options = Self::read(&mut words)?;
        if let Some(late) = words.rest.iter().find(|word| is_flag(word)) {
            return Err(invalid!("option {} must come before the file names", late.display()));
        }
        Ok((options, words.rest))
    }
}

fn from_text<T: Options>(text: &str) -> Result<T> {
    let words: Vec<OsString> = text.split_whitespace().map(OsString::from).collect();
    T::read(&mut Words { rest: &words, ..Words::default() })
}

#[derive(Clone, Debug, Default)]
pub struct TrainOptions {
    pub params: Params,
    /// The number of folds, if cross-validation is asked for instead of a model.
    pub folds: Option<usize>,
    /// In seconds.
    pub time_limit: Option<f64>,
    pub quiet: bool,
    /// The flags that were given.
    pub flags: Vec<String>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct PredictOptions {
    pub probability: bool,
    pub quiet: bool,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct ScaleOptions {
    pub features: Interval,
    pub labels: Option<Interval>,
    pub save: Option<OsString>,
    pub restore: Option<OsString>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct SubsetOptions {
    /// Whether to draw from all rows alike rather than from each class its share.
    pub uniform: bool,
    pub seed: Option<u32>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct CheckOptions {
    /// Whether to report lines that only LIBSVM's own programs refuse.
    pub strict: bool,
}

impl TrainOptions {
    pub fn parse(text: &str) -> Result<Self> {
        from_text(text)
    }

    pub fn check(&self) -> Result<()> {
        let seconds = self.time_limit.unwrap_or(f64::INFINITY);
        self.params.naming.require(Parameter::TIME_LIMIT, seconds, "be positive", seconds > 0.0)?;
        self.params.check()
    }
}

impl PredictOptions {
    pub fn parse(text: &str) -> Result<Self> {
        from_text(text)
    }
}

impl Options for TrainOptions {
    fn read(words: &mut Words) -> Result<Self> {
        let mut options = Self::default();
        let Self { params, folds, time_limit, quiet, flags, .. } = &mut options;
        params.naming = Naming::Flags;
        while let Some(flag) = words.flag() {
            flags.push(flag.to_owned());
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
                "--time-limit" => *time_limit = Some(words.real()?),
                _ => {
                    let label =
                        flag.strip_prefix("-w").and_then(number).filter(|l| l.fract() == 0.0);
                    let known = "-s -t -d -g -r -c -n -p -m -e -h -b -v -q --time-limit and -w with a label, as in -w1";
                    let label = label.ok_or_else(|| words.unknown(known))?;
                    params.class_weights.given.push((label, words.real()?));
                }
            }
        }
        options.check()?;
        Ok(Self { warnings: words.warnings.clone(), ..options })
    }
}

impl Options for PredictOptions {
    fn read(words: &mut Words) -> Result<Self> {
        let mut options = Self::default();
        while let Some(flag) = words.flag() {
            match flag {
                "-b" => options.probability = words.switch()?,
                "-q" => options.quiet = true,
                _ => return Err(words.unknown("-b and -q")),
            }
        }
        Ok(Self { warnings: words.warnings.clone(), ..options })
    }
}

impl Options for ScaleOptions {
    fn read(words: &mut Words) -> Result<Self> {
        let (mut lower, mut upper, mut labels, mut save, mut restore) =
            (-1.0, 1.0, None, None, None);
        while let Some(flag) = words.flag() {
            match flag {
                "-l" => lower = words.real()?,
                "-u" => upper = words.real()?,
                "-y" => labels = Some(Interval::target(words.real()?, words.real()?)?),
                "-s" => save = Some(words.value()?.clone()),
                "-r" => restore = Some(words.value()?.clone()),
                _ => return Err(words.unknown("-l -u -y -s and -r")),
            }
        }
        ensure!(save.is_none() || restore.is_none(), "options -r and -s exclude each other");
        let features = Interval::target(lower, upper)?;
        Ok(Self { features, labels, save, restore, warnings: words.warnings.clone() })
    }
}

impl Options for SubsetOptions {
    fn read(words: &mut Words) -> Result<Self> {
        let mut options = Self::default();
        while let Some(flag) = words.flag() {
            match flag {
                "-s" => options.uniform = words.switch()?,
                "--seed" => options.seed = Some(words.integer(0, u32::MAX as usize)? as u32),
                _ => return Err(words.unknown("-s and --seed")),
            }
        }
        Ok(Self { warnings: words.warnings.clone(), ..options })
    }
}

impl Options for CheckOptions {
    fn read(words: &mut Words) -> Result<Self> {
        let mut options = Self::default();
        while let Some(flag) = words.flag() {
            ensure!(flag == "--strict", "unknown option {flag:?}; the only option is --strict");
            options.strict = true;
        }
        Ok(options)
    }
}

/// The words that are not read yet.
#[derive(Default)]
pub struct Words<'a> {
    rest: &'a [OsString],
    /// Whether a word without a dash ends the options, or is an error.
    files_follow: bool,
    flag: &'a str,
    warnings: Vec<String>,
}

impl<'a> Words<'a> {
    fn flag(&mut self) -> Option<&'a str> {
        let word = self.rest.first().filter(|word| !self.files_follow || is_flag(word))?;
        (self.flag, self.rest) = (word.to_str()?, &self.rest[1..]);
        Some(self.flag)
    }

    fn unknown(&self, known: &str) -> crate::Error {
        invalid!(
            "unknown option {:?}; the options are {known}, with a space before each value",
            self.flag
        )
    }

    fn value(&mut self) -> Result<&'a OsString> {
        self.rest.split_off_first().ok_or_else(|| invalid!("option {} needs a value", self.flag))
    }

    fn real(&mut self) -> Result<f64> {
        let (word, flag) = (&*self.value()?.to_string_lossy(), self.flag);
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

/// A lone dash is a file name.
fn is_flag(word: &OsStr) -> bool {
    matches!(word.as_encoded_bytes(), [b'-', _, ..])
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
