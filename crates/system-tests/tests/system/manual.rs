//! The manual's links lead somewhere, and the README's commands print what it shows.

use std::path::{Path, PathBuf};

use system_tests::program::{command, run};
use system_tests::{project, read};

fn pages() -> Vec<PathBuf> {
    let files = std::fs::read_dir(project("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = files.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.chain(["README.md", "CHANGELOG.md"].map(project)).collect()
}

/// Returns the anchors that GitHub makes of a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let text = std::fs::read_to_string(page).unwrap();
    let headings = text.lines().filter(|line| line.starts_with('#'));
    let anchor_of = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|letter: char| !letter.is_alphanumeric() && letter != '-', "")
    };
    headings.map(anchor_of).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.starts_with("https:")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_anchor =
                || anchor.is_empty() || anchors(&target).iter().any(|found| found == anchor);
            if !target.exists() || !has_anchor() {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn the_readmes_kwctl_command_gives_a_patch() {
    let readme = read("README.md");
    let (_, rest) = readme.split_once("\nkwctl run ").unwrap();
    let arguments = rest.split("```").next().unwrap();
    let response = run(&mut command("bash"), format!("\"$KWCTL\" run {arguments}")).exits(0).json();
    assert_eq!(response["patchType"], "JSONPatch");
}
