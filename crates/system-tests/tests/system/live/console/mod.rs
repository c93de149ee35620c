//! What `make console` starts, used in a real browser.

mod editing;
mod figures;
mod writes;
