//! `make bench-cluster`: the plugin and the controller that are on PATH, as Markdown. `real` or `mock`
//! as an argument picks one half.

mod measure;
mod mix;
mod mock;
mod real;

fn main() -> anyhow::Result<()> {
    let only = std::env::args().nth(1);
    if only.as_deref() != Some("real") {
        mock::sizes()?;
        mock::hard_cases()?;
    }
    if only.as_deref() != Some("mock") {
        real::run()?;
    }
    Ok(())
}
