use propagator_documents::{File, to_yaml};
use serde_json::{Value, json};

fn values(bytes: &[u8]) -> Vec<Value> {
    File::parse("in", bytes).unwrap().documents.into_iter().map(|document| document.value).collect()
}

/// `text` after `change`, which must read back as the changed value.
fn rewritten(text: &str, change: impl Fn(&mut Value)) -> String {
    let mut changed = values(text.as_bytes());
    changed.iter_mut().for_each(change);
    let out = File::parse("in", text.as_bytes()).unwrap().rewritten(&changed);
    assert_eq!(values(out.as_bytes()), changed, "{out}");
    out
}

fn add(value: &mut Value) {
    value["labels"]["team"] = "a".into();
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    let clean = "a: é\n---\nb: [1]\n";
    let utf16 = |bytes: fn(u16) -> [u8; 2], text: &str| {
        text.encode_utf16().flat_map(bytes).collect::<Vec<_>>()
    };
    for saved in [
        clean.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{}", clean.replace("---", "\u{feff}---")).into_bytes(),
        utf16(u16::to_le_bytes, &format!("\u{feff}{clean}")),
        utf16(u16::to_be_bytes, &format!("\u{feff}{clean}")),
        "# only a comment\n---\n---\na: é\n...\n%YAML 1.1\n--- # next\nb: [1]\n---\n".into(),
        "{\"a\": \"é\"}\n{\n\t\"b\": [1]\n}".into(),
    ] {
        assert_eq!(values(&saved), [json!({"a": "é"}), json!({"b": [1]})]);
    }
}

#[test]
fn yaml_is_read_as_kubernetes_reads_it() {
    let text = "base: &base {a: 0644, b: on, c: 'on'}\nmerged: {<<: *base, c: 1}";
    assert_eq!(values(text.as_bytes())[0]["merged"], json!({"a": 420, "b": true, "c": 1}));
}

#[test]
fn an_error_gives_the_file_the_line_and_the_cause() {
    let cases: [(&[u8], &str); 6] = [
        (b"a:\n\tb: 1\n", "in:2: YAML is indented with spaces"),
        (b"a:\xc2\xa01\nb: 2\n", "in:1: a no-break space"),
        (b"a: 1\n---\nb: 1\nc\nd: 2\n", "in:4: could not find expected ':'"),
        (b"a: 1\n---\nb: 1\nc: *nowhere\n", "in:4: "),
        (b"a: 1\nb: [!!str, c]\n", "in:2: a tag is malformed"),
        (b"a: 1\n\0b: 2", "in:2: a NUL byte"),
    ];
    for (bytes, expected) in cases {
        let error = File::parse("in", bytes).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
    let file = File::parse("in", b"a: 1\n---\nrules:\n  - x: 1\n  - x: 1\n    a.b/c: 2\n").unwrap();
    assert_eq!(
        file.error(&file.documents[1], "rules[1].a.b/c", "wrong").to_string(),
        "in:6: wrong"
    );
}

#[test]
fn aliases_cannot_blow_a_small_file_up() {
    let levels =
        (1..12).map(|at| format!("l{at}: &l{at} [{}]\n", format!("*l{},", at - 1).repeat(10)));
    assert!(
        File::parse("in", format!("l0: &l0 x\n{}", String::from_iter(levels)).as_bytes()).is_err()
    );
}

#[test]
fn the_budget_for_aliases_is_for_the_whole_input() {
    let levels =
        (1..5).map(|at| format!("l{at}: &l{at} [{}]\n", format!("*l{},", at - 1).repeat(10)));
    let document = format!("---\nl0: &l0 x\n{}", String::from_iter(levels));
    assert_eq!(values(document.repeat(3).as_bytes()).len(), 3);
    let error = File::parse("in", document.repeat(700).as_bytes()).unwrap_err();
    assert!(error.cause.contains("aliases of this input expand"), "{error}");
    let mut budget = propagator_documents::AliasBudget::default();
    assert!((0..700).any(|_| File::parse_within("in", document.as_bytes(), &mut budget).is_err()));
    assert!(File::parse("in", b"a: &a [*a]").is_err());
}

#[test]
fn what_kubectl_accepts_though_it_is_odd_gets_a_warning() {
    let cases: [(&[u8], Value, &str); 3] = [
        (b"a: {b: 1}\na: {c: 2}\n", json!({"a": {"c": 2}}), "in:2: the key a stands twice"),
        (b"a: 1\nb: caf\xe9\n", json!({"a": 1, "b": "caf\u{fffd}"}), "in:2: the text is not UTF-8"),
        (b"  a: 1\nb: 2\n", json!({"a": 1}), "in:2: the document has ended here"),
    ];
    for (bytes, value, warning) in cases {
        let file = File::parse("in", bytes).unwrap();
        assert_eq!((&file.documents[0].value, file.warnings.len()), (&value, 1));
        assert!(file.warnings[0].to_string().starts_with(warning), "{}", file.warnings[0]);
    }
    assert_eq!(
        rewritten("labels:\n  team: x\n  team: z # c\n", add),
        "labels:\n  team: x\n  team: a # c\n"
    );
}

#[test]
fn a_rewrite_keeps_comments_order_and_style() {
    for (before, after) in [
        (
            "# top\nlabels: # why\n    app: web # this\n\n# next\nz: 1\n",
            "# top\nlabels: # why\n    app: web # this\n    team: a\n\n# next\nz: 1\n",
        ),
        ("labels:\n  team: 'old' # keep\n", "labels:\n  team: a # keep\n"),
        ("labels: {app: web} # flow\n", "labels: {app: web, team: a} # flow\n"),
        ("labels:\n# next\nz: 1\n", "labels:\n  team: a\n# next\nz: 1\n"),
        ("labels: {}\nz: 1 # one\n", "labels:\n  team: a\nz: 1 # one\n"),
        ("z: | # text\n  line\n\n# end\n", "z: | # text\n  line\nlabels:\n  team: a\n\n# end\n"),
        ("z: # nothing\n", "z: # nothing\nlabels:\n  team: a\n"),
        ("---\n# empty\n---\nz: 1 # one", "---\n# empty\n---\nz: 1 # one\nlabels:\n  team: a\n"),
    ] {
        assert_eq!(rewritten(before, add), after);
    }
    let remove =
        |value: &mut Value| drop(value["labels"].as_object_mut().unwrap().shift_remove("team"));
    assert_eq!(
        rewritten("labels: # c\n  app: web\n  team: a # gone\nz: 1\n", remove),
        "labels: # c\n  app: web\n  # gone\nz: 1\n"
    );
    assert_eq!(rewritten("labels:\n  team: a\nz: 1 # c\n", remove), "labels: {}\nz: 1 # c\n");
}

/// KYAML, which kubectl prints since 1.34, is all in braces.
#[test]
fn a_rewrite_keeps_the_comments_between_braces() {
    for (before, after) in [
        (
            "---\n# top\n{\n  labels: { # why\n    app: \"web\", # this\n  },\n  z: [1], # one\n}\n",
            "---\n# top\n{\n  labels: { # why\n    app: \"web\", # this\n    team: a,\n  },\n  z: [1], # one\n}\n",
        ),
        ("{\n  z: 1 # one\n}\n", "{\n  z: 1, # one\n  labels: {team: a},\n}\n"),
        ("{z: 'b', # one\n labels: {}}\n", "{z: 'b', # one\n labels: {team: a}}\n"),
        ("labels: {x1: b, # one\n  x2: c,}\n", "labels: {x1: b, # one\n  x2: c, team: a,}\n"),
        ("labels: {team: b, # one\n  z: c}\n", "labels: {team: a, # one\n  z: c}\n"),
    ] {
        assert_eq!(rewritten(before, add), after);
    }
    let rename = |value: &mut Value| value["labels"] = json!({"app": "web", "squad": "a"});
    for (before, after) in [
        (
            "labels: {\n  app: web, # this\n  team: a # gone\n}\n",
            "labels: {\n  app: web, # this\n  squad: a,\n  # gone\n}\n",
        ),
        ("{labels: {team: a, app: web}} # c\n", "{labels: {app: web, squad: a}} # c\n"),
    ] {
        assert_eq!(rewritten(before, rename), after);
    }
    assert_eq!(
        rewritten("groups: [{ # first\n  z: 1,\n}]\n", |value| add(&mut value["groups"][0])),
        "groups: [{ # first\n  z: 1,\n  labels: {team: a},\n}]\n"
    );
}

#[test]
fn what_shares_an_anchor_with_changed_labels_does_not_follow_them() {
    let shared = "labels: &l # c\n  app: web\nselector: *l\nmerged:\n  <<: *l\n";
    assert_eq!(
        rewritten(shared, add),
        "labels: &l # c\n  app: web\n  team: a\nselector:\n  app: web\nmerged:\n  <<: {app: web}\n"
    );
    assert_eq!(
        rewritten("selector: &l # c\n  app: web\nlabels: *l\n", add),
        "selector: &l # c\n  app: web\nlabels:\n  app: web\n  team: a\n"
    );
    assert_eq!(
        rewritten("l: &l {team: b} # c\nlabels:\n  <<: *l\n", add),
        "l: &l {team: b} # c\nlabels:\n  <<: *l\n  team: a\n"
    );
}

#[test]
fn json_stays_json_and_a_stream_of_it_gains_markers() {
    let one = "{\n  \"labels\": {\n    \"team\": \"a\"\n  }\n}\n";
    assert_eq!(rewritten("{}\n{}", add), format!("{one}---\n{one}"));
}

#[test]
fn strings_that_look_like_something_else_stay_strings() {
    for text in [
        "123", "true", "on", "N", "null", "~", "", "1e3", "0x1f", "1_000", "12:30", "a: b", "#",
        " a", "a\nb", "\u{85}",
    ] {
        let written = to_yaml(&json!({"key": [text]}));
        assert!(written.starts_with("key:\n  - \""), "{written}");
        assert_eq!(values(written.as_bytes()), [json!({"key": [text]})]);
    }
}

#[test]
fn a_list_that_grows_or_shrinks_keeps_its_other_items_as_written() {
    let text = "rules:\n  - {a: 1} # one\n  # two\n  - b: 2\nz: 1\n";
    let edited = |change: fn(&mut Vec<Value>)| {
        rewritten(text, |value| change(value["rules"].as_array_mut().unwrap()))
    };
    assert_eq!(edited(|rules| rules.push(json!({"c": 3}))), text.replace("z:", "  - c: 3\nz:"));
    assert_eq!(
        edited(|rules| rules.insert(0, json!({"c": 3}))),
        text.replace("rules:", "rules:\n  - c: 3")
    );
    assert_eq!(edited(|rules| rules.truncate(1)), text.replace("  # two\n  - b: 2\n", ""));
}

#[test]
fn the_comments_of_a_list_stay_move_and_go_with_their_items() {
    let keys = "keys:\n  # for finance\n  - cost # billed\n  - team # ours\nz: 1\n";
    let in_brackets = "keys: [\n  cost, # billed\n  team # ours\n]\n";
    let rules =
        "keys:\n# first\n- name: a # one\n  x: 1\n  # more\n\n# second\n- name: b\n  x: 2 # two\n";
    for (before, list, after) in [
        (keys, json!(["team", "env"]), "keys:\n  - team # ours\n  - env\nz: 1\n"),
        (
            keys,
            json!(["env", "cost", "team"]),
            "keys:\n  - env\n  # for finance\n  - cost # billed\n  - team # ours\nz: 1\n",
        ),
        (
            keys,
            json!(["team", "cost"]),
            "keys:\n  - team # ours\n  # for finance\n  - cost # billed\nz: 1\n",
        ),
        (keys, json!([]), "keys: []\nz: 1\n"),
        (in_brackets, json!(["team", "env"]), "keys: [\n  team, # ours\n  env,\n]\n"),
        (rules, json!([{"name": "b", "x": 3}]), "keys:\n\n# second\n- name: b\n  x: 3 # two\n"),
        (
            rules,
            json!([{"name": "a", "x": 1}, {"name": "c", "x": 2}]),
            &rules.replace("name: b", "name: c"),
        ),
    ] {
        assert_eq!(rewritten(before, |value| value["keys"] = list.clone()), after);
    }
}
