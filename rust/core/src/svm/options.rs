//! The options of training, and the flags of `svm-train` that set them.

use super::flags::{FlagReader, number, split};
use super::naming::{Naming, Parameter};
use super::params::{Params, SvmType};
use crate::Result;
use crate::kernel::KernelType;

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

impl TrainOptions {
    pub fn parse(text: &str) -> Result<Self> {
        Self::read(&mut FlagReader::new(&split(text), false))
    }

    pub fn check(&self) -> Result<()> {
        let seconds = self.time_limit.unwrap_or(f64::INFINITY);
        self.params.naming.require(Parameter::TIME_LIMIT, seconds, "be positive", seconds > 0.0)?;
        self.params.check()
    }

    pub fn read(words: &mut FlagReader) -> Result<Self> {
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
