//! Kernel values between stored points and new rows.

pub mod basis;
pub mod matrix;
pub mod nearest;
