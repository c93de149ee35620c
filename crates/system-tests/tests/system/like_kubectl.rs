//! Whatever the real kubectl reads, we read the same way. `SEEDS=1..2000` tries more files.

use propagator_documents::File;
use serde_json::Value;
use system_tests::cost::RECORD;
use system_tests::dice::{Dice, seeds};
use system_tests::program::{command, run};

const KNOWN: &str = "--settings test_data/settings.json --with test_data/namespace.yaml";

const SCALARS: &str = r#"12e4567 1e3 1E+3 1.0 1. .5 -.5e1 +1 -0 -0.0 0x1F 0X1f -0x1 0o17 017 08 09.5 0b11 -0b11 0b2 1_000 _1 1__0 ._5 .5_5 0x_1 0x 1e 1e-400
    9223372036854775807 9223372036854775808 99999999999999999999 1.2.3 12:30 1:30:00 2001-01-01 2001-01-01T10:00:00Z 1e21 1,000 + . inf nan -inf +infinity
    y Y n yes yEs No on OFF oN true TRUE tRUE ~ null Null nULL = a#b a:b http://a/b?c=d -a ?a :a é 'it''s' "a\tb" "\u00e9\x41" "a\'b" "\N\_" '#' ''
    !!str\s1 !!int\s'1' !!float\s1 !!binary\saGk= !own\s1 !\s1 !!null\s~ &a\s1 [] {} [a,b,] {a:1} {a:} {a,b} {"a":1} [a:\s1] {1:\sa,\son:\sb,\s0x10:\sc}"#;

fn scalar(dice: &mut Dice) -> String {
    dice.pick(&Vec::from_iter(SCALARS.split_whitespace())).replace("\\s", " ")
}

struct Writer {
    dice: Dice,
    comments: usize,
}

impl Writer {
    fn line_end(&mut self) -> String {
        self.comments += 1;
        let (comment, blank) =
            (format!("# note-{};", self.comments), " ".repeat(self.dice.below(6)));
        match self.dice.below(9) {
            0 => format!(" {comment}\n"),
            1 => format!("\t{comment}\n"),
            2 => format!("\n{blank}{comment}\n"),
            3 => format!("{blank}\n{blank}\n"),
            _ => "\n".into(),
        }
    }

    /// What follows a key at `column`.
    fn value(&mut self, column: usize, depth: usize) -> String {
        let (deeper, gap) =
            (column + 1 + self.dice.below(4), self.dice.pick(&[" ", " ", "   ", "\t"]));
        let (pad, any) = (" ".repeat(deeper), " ".repeat(self.dice.below(deeper + 1)));
        let [one, other] = [scalar(&mut self.dice), scalar(&mut self.dice)];
        match self.dice.below(if depth == 0 { 9 } else { 12 }) {
            0 => format!(
                "{gap}{}{}{pad}a # text\n\n{pad}b\n",
                self.dice.pick(&["|", ">-", "|+", ">"]),
                self.dice.pick(&["\n", " # note-0;\n"])
            ),
            1 => format!(
                "{gap}[{}{any}{one},{}{any}{other}\n{any}]{}",
                self.line_end(),
                self.line_end(),
                self.line_end()
            ),
            2 => format!("{gap}\"a\n{any}b\"{}", self.dice.pick(&["\n", "# note-0;\n"])),
            3 => format!("{gap}a\n{pad}b{}", self.line_end()),
            4 => self.line_end(),
            9 => format!("{}{}", self.line_end(), self.mapping(deeper, depth - 1)),
            10 => {
                let at = self.dice.pick(&[column, deeper]);
                format!(
                    "{}{:at$}- {one}\n{:at$}-{}",
                    self.line_end(),
                    "",
                    "",
                    self.value(at, depth - 1).replace('\t', " ")
                )
            }
            11 => format!(
                "\n{pad}a: 1\n{pad}<<: [*base, {{b: 3, c: 4}}]\n{pad}c: 5{}",
                self.line_end()
            ),
            _ => format!("{gap}{one}{}", self.line_end()),
        }
    }

    fn mapping(&mut self, column: usize, depth: usize) -> String {
        let entry = |_| {
            format!(
                "{:column$}{}:{}",
                "",
                self.dice.pick(&["a", "b", "'c'", "d ", "e f", "1", "y", "1.5", "010"]),
                self.value(column, depth)
            )
        };
        (0..3).map(entry).collect()
    }

    fn pod(&mut self) -> String {
        let start = self.dice.pick(&[
            "",
            "---\n",
            "--- # note-0;\n",
            "---# note-0;\n",
            "# note-0;\n---\n",
            "\u{feff}",
            "\n---\n---\n",
        ]);
        let labels = [
            "",
            "  labels:END",
            "  labels: {}END",
            "  labels: ~END",
            "  labels: *namesEND",
            "  labels: &own {team: x}END",
            "  labels:END    team: xEND    team: 'z'END",
            "  labels:END    team: xEND  labels:END    app: webEND",
            "  labels:END    team: xEND    <<: *namesEND",
            "  labels: {END app: web,END}END",
            "  labels:END    team: >- # note-0;\n      x\n",
            "  labels:END    team:END      xEND",
            "  ? labels\n  : {app: web}END",
        ];
        let labels = self
            .dice
            .pick(&labels)
            .split("END")
            .map(str::to_owned)
            .reduce(|text, part| text + &self.line_end() + &part)
            .unwrap();
        let head = "base: &base {a: 0, b: 2}\nnames: &names {team: old}\napiVersion: v1\nkind: Pod\nmetadata:";
        let text = format!(
            "{start}{head}{}  name: a\n{labels}spec:\n{}",
            self.line_end(),
            self.mapping(2, 2)
        );
        match self.dice.below(6) {
            0 => text.replace('\n', "\r\n"),
            1 => text.trim_end_matches('\n').to_owned(),
            2 => text + "...\n",
            _ => text,
        }
    }
}

/// With every number as a float, which is all that JSON can tell of it.
fn comparable(value: &Value) -> Value {
    match value {
        Value::Number(number) => (number.as_f64().unwrap() + 0.0).into(),
        Value::Array(items) => items.iter().map(comparable).collect(),
        Value::Object(members) => {
            members.iter().map(|(key, value)| (key.clone(), comparable(value))).collect()
        }
        other => other.clone(),
    }
}

fn by_kubectl(text: &str) -> Option<Value> {
    let ran = run(&mut command("kubectl patch --local -f - --type merge -p {} -o json"), text);
    (ran.code == Some(0)).then(|| comparable(&ran.json()))
}

fn by_us(text: &str) -> Value {
    comparable(
        &File::parse("in", text.as_bytes())
            .and_then(File::into_only)
            .unwrap_or_else(|error| panic!("{error}\n{text}")),
    )
}

#[test]
fn every_spelling_of_a_scalar_means_the_same() {
    let entries = SCALARS
        .split_whitespace()
        .enumerate()
        .map(|(at, scalar)| format!("  k{at}: {}\n", scalar.replace("\\s", " ")));
    let text = format!(
        "apiVersion: v1\nkind: Pod\nmetadata: {{name: a}}\nspec:\n{}",
        String::from_iter(entries)
    );
    let (ours, theirs) = (by_us(&text), by_kubectl(&text).unwrap());
    for (at, spelling) in SCALARS.split_whitespace().enumerate() {
        assert_eq!(ours["spec"][format!("k{at}")], theirs["spec"][format!("k{at}")], "{spelling}");
    }
}

#[test]
fn generated_files_read_the_same_and_keep_every_comment() {
    let (mut accepted, all) = (0, seeds(0..80));
    for seed in all.clone() {
        let text = Writer { dice: Dice::new(seed), comments: 0 }.pod();
        let Some(mut expected) = by_kubectl(&text) else { continue };
        accepted += 1;
        assert_eq!(by_us(&text), expected, "seed {seed}:\n{text}");
        let output =
            run(&mut command(&format!("kubectl-propagate preview -f - -o yaml {KNOWN}")), &text)
                .exits(0)
                .stdout;
        (expected["metadata"]["labels"]["team"], expected["metadata"]["labels"]["cost-center"]) =
            ("checkout".into(), "retail".into());
        expected["metadata"]["annotations"] = by_us(&output)["metadata"]["annotations"].take();
        assert!(expected["metadata"]["annotations"][RECORD].is_string(), "seed {seed}:\n{output}");
        assert_eq!(by_kubectl(&output), Some(expected), "seed {seed}:\n{text}\nbecame\n{output}");
        let comments = |text: &str| {
            let mut found = Vec::from_iter(
                text.split("# note-")
                    .skip(1)
                    .map(|rest| rest.split(';').next().unwrap().to_owned()),
            );
            found.sort();
            found
        };
        assert_eq!(comments(&output), comments(&text), "seed {seed}:\n{text}\nbecame\n{output}");
    }
    assert!(accepted > all.count() / 3, "kubectl read only {accepted}");
}
