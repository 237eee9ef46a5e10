//! Reading options in LIBSVM's style, such as `-t 2 -c 8`, from a string or a command line.
//!
//! LIBSVM reads `-g 1/13` as 1 and stops at the first word that it does not expect. Here
//! anything that would be misread is an error that names the word.

use std::ffi::{OsStr, OsString};

use crate::error::{ensure, invalid};
use crate::{Error, Result};

/// Hands out one flag at a time, and then the values that belong to it.
pub struct FlagReader<'a> {
    rest: &'a [OsString],
    /// Whether a word without a dash ends the options. If not, it is an unknown option.
    files_follow: bool,
    flag: &'a str,
    pub warnings: Vec<String>,
}

impl<'a> FlagReader<'a> {
    pub fn new(words: &'a [OsString], files_follow: bool) -> Self {
        Self { rest: words, files_follow, flag: "", warnings: Vec::new() }
    }

    /// The words after the last option.
    pub fn files(&self) -> Result<&'a [OsString]> {
        match self.rest.iter().find(|word| is_flag(word)) {
            Some(late) => {
                Err(invalid!("option {} must come before the file names", late.display()))
            }
            None => Ok(self.rest),
        }
    }

    pub fn flag(&mut self) -> Option<&'a str> {
        let word = self.rest.first().filter(|word| !self.files_follow || is_flag(word))?;
        (self.flag, self.rest) = (word.to_str()?, &self.rest[1..]);
        Some(self.flag)
    }

    /// The error for a flag that is none of the `known` ones.
    pub fn unknown(&self, known: &str) -> Error {
        invalid!(
            "unknown option {:?}; the options are {known}, with a space before each value",
            self.flag
        )
    }

    pub fn value(&mut self) -> Result<&'a OsString> {
        self.rest.split_off_first().ok_or_else(|| invalid!("option {} needs a value", self.flag))
    }

    pub fn real(&mut self) -> Result<f64> {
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

    pub fn integer(&mut self, least: usize, most: usize) -> Result<usize> {
        let (value, flag) = (self.real()?, self.flag);
        ensure!(
            value.fract() == 0.0 && (least as f64..=most as f64).contains(&value),
            "option {flag} needs a whole number from {least} to {most}, not {value}"
        );
        Ok(value as usize)
    }

    /// A value of 0 or 1.
    pub fn switch(&mut self) -> Result<bool> {
        Ok(self.integer(0, 1)? == 1)
    }
}

/// A lone dash is a file name.
fn is_flag(word: &OsStr) -> bool {
    matches!(word.as_encoded_bytes(), [b'-', _, ..])
}

pub(crate) fn number(word: &str) -> Option<f64> {
    word.parse().ok().filter(|value: &f64| value.is_finite())
}

/// Splits a word such as `0.011-v3`, which many published scripts contain and rely on.
fn split_glued(word: &str) -> Option<(f64, &str)> {
    let (value, glued) = word.split_at(word.rfind('-')?);
    number(glued[1..].strip_prefix(|letter: char| letter.is_ascii_lowercase())?)?;
    Some((number(value)?, glued))
}

/// The words of a string of options.
pub fn split(text: &str) -> Vec<OsString> {
    text.split_whitespace().map(OsString::from).collect()
}
