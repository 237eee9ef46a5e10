//! Rows grouped by class, in LIBSVM's order.

use std::collections::HashMap;

use super::naming::Naming;
use crate::Result;
use crate::error::ensure;

/// Classes are limited because the number of pairs grows quadratically.
pub const MAX_CLASSES: usize = 4096;

pub struct Classes {
    pub labels: Vec<f64>,
    /// The rows of each class, in the order given.
    pub members: Vec<Vec<u32>>,
}

impl Classes {
    /// Classes are ordered by first appearance, except that +1 always precedes -1.
    pub fn group(y: &[f64], rows: &[u32], naming: Naming) -> Result<Self> {
        const RECENT: usize = 64;
        let types = naming.choose("-s 3 or -s 4", "SVR or NuSVR");
        let hint = format_args!("for real-valued targets use regression ({types})");
        let mut classes = Self { labels: Vec::new(), members: Vec::new() };
        let mut class_of = HashMap::new();
        // Labels are usually a few small integers, so a small cache avoids most hash lookups.
        let mut recent = [0; RECENT];
        for &row in rows {
            // Adding zero turns -0 into 0.
            let label = y[row as usize] + 0.0;
            let class = &mut recent[label as i64 as usize % RECENT];
            if classes.labels.get(*class) != Some(&label) {
                *class = *class_of.entry(label.to_bits()).or_insert(classes.labels.len());
            }
            if *class == classes.labels.len() {
                ensure!(
                    label.fract() == 0.0,
                    "class label {label} in y is not a whole number; {hint}"
                );
                ensure!(*class < MAX_CLASSES, "y holds more than {MAX_CLASSES} classes; {hint}");
                classes.labels.push(label);
                classes.members.push(Vec::new());
            }
            classes.members[*class].push(row);
        }
        if classes.labels == [-1.0, 1.0] {
            classes.labels.reverse();
            classes.members.reverse();
        }
        Ok(classes)
    }

    pub fn sorted(self) -> Self {
        let mut classes: Vec<_> = self.labels.into_iter().zip(self.members).collect();
        classes.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (labels, members) = classes.into_iter().unzip();
        Self { labels, members }
    }
}

/// The pairs of `count` classes, in the order of a model's decision values.
pub fn pairs(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count).flat_map(move |i| (i + 1..count).map(move |j| (i, j)))
}

/// A support vector of class `own` has a coefficient for each other class. Returns the column of
/// the one for `other`.
pub fn column_for(own: usize, other: usize) -> usize {
    other - usize::from(other > own)
}
