//! `kubectl propagate import` reads sheets as people save them.

use std::fs;
use std::io::Write;
use std::path::Path;

use serde_json::Value;
use system_tests::program::{Ran, command, run};
use system_tests::{read, yaml};

const TEAMS: &str =
    "tables: {teams: {checkout: {cost-center: '0042', unit: retail}, search: {cost-center: CC-2}}}";

fn import(flags: &[&str], sheet: impl AsRef<[u8]>) -> Ran {
    run(command("kubectl-propagate import - --name teams").args(flags), sheet)
}

#[test]
fn every_way_to_save_one_sheet_gives_one_table() {
    let utf16 = "\u{feff}Team\tCost Center\tUnit\r\ncheckout\t0042\tretail\r\nsearch\tCC-2\t\r\n";
    let utf16: Vec<u8> = utf16.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        "Team,Cost Center,Unit\ncheckout,0042,retail\nsearch,CC-2,",
        "\u{feff}Budget, next year;;\r\n\r\nTeam;Cost Center;Unit\r\ncheckout;0042;retail\r\n;;\r\nsearch ;CC-2;\r\n",
        "Exported,2027-01-04\n\nTEAM , cost_center,\"Unit\"\n checkout\u{a0}, \"0042\" ,retail,,\nsearch,CC-2\n\n\n",
        "sep=|\nTeam|\"Cost\nCenter\"|Unit\ncheckout|=\"0042\"|retail\nsearch|CC-2|\n",
        ",,,\r,Team,Cost Center,Unit\r,checkout,0042,retail\r,search,CC-2,\r",
    ];
    for sheet in texts.map(str::as_bytes).into_iter().chain([&*utf16]) {
        let imported = import(&[], sheet).exits(0);
        assert_eq!(yaml(&imported.stdout), yaml(TEAMS), "{}", sheet.escape_ascii());
        assert_eq!(imported.stderr, "");
    }
}

#[test]
fn flags_choose_the_key_rename_a_column_and_leave_one_out() {
    let sheet = "Cost Centre;Größe;Team;Unit\n0042;9;checkout;retail\nCC-2;1;search;\n";
    let flags = ["--key", "team", "--column", "Cost Centre=cost-center", "--column", "Größe="];
    assert_eq!(yaml(&import(&flags, sheet).exits(0).stdout), yaml(TEAMS));
    let numbers = import(&[], "Code,Open\n007,yes\n1e3,no\n").exits(0);
    assert_eq!(
        yaml(&numbers.stdout),
        yaml("tables: {teams: {'007': {open: 'yes'}, '1e3': {open: 'no'}}}")
    );
}

#[test]
fn what_is_ambiguous_is_named_by_its_line() {
    for (sheet, message) in [
        (&b"Team,Unit\na,x\n\nb,y\na ,z\n"[..], ":5: row a is in line 2 too"),
        (b"Team,Note\na,\"two\nlines\"\na,x\n", ":4: row a is in line 2 too"),
        (b"Team,Unit\na,x\n,y\n", ":3: this row has values and no name"),
        (b"Team,Unit\nSearch Team,x\n", ":2: \"Search Team\" cannot name a row"),
        (b"Team,Unit\na,x,y\n", ":2: \"y\" stands in column 3, which has no heading"),
        (b"Team,Unit\na,x\nTeam,Unit\n", ":3: the headings stand here again"),
        (b"Team,Unit\na,\"x\nb,y\n", ":2: a quote opens here"),
        (b"Team,Unit,UNIT\na,x,y\n", ":1: two columns would have the key unit"),
        (b"Team;Sum, EUR\na;1,5\n", ":1: two of comma, semicolon and tab"),
        (b"Team,Unit\na,caf\xe9\n", ":2: the text is not UTF-8"),
        (b"Team,Unit\na,x\xc2\x92\n", ":2: a cell holds the control character \\u{92}"),
        (b"Team,Unit,Note\na,x,Rome\nb,y,\"\nc,z,\"\n", ":3: a lone quote"),
        (b"Team;Note;Unit\nb;\";y\nc;\";z\n", ":2: a lone quote"),
        (b"Budget,2028\nTeam,Unit\na,x\n", ":1: this line could be a title"),
        (b"Team,Unit\n", ":1: no row follows"),
        (b"", ": is empty"),
    ] {
        assert_eq!(import(&[], sheet).exits(2).says(message).stdout, "");
    }
    import(&["--key", "Squad"], "Team,Unit\na,x\n").exits(2).says("The headings are: Team, Unit");
    import(&["--delimiter", ";"], "Team;Sum, EUR\na;1,5\n").exits(0).says("sum-eur: \"1,5\"");
    import(&["--header-line", "2"], "By,Ann\nTeam,Unit\na,x\n").exits(0).says("unit: x");
    import(&[], "Team,Unit\na,x y\nTotal\n")
        .exits(0)
        .says(":2: \"x y\" cannot be a label")
        .says(":3: this line is a total");
}

#[test]
fn into_edits_the_table_and_nothing_else_or_leaves_the_file_as_it_was() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("values.yaml");
    let before = "# Ours.\nmodule: m\nsettings:\n  tables:\n    teams:\n      checkout: {cost-center: CC-1} # Ann's.\n      old: {cost-center: CC-9}\n  \
        rules:\n    # Finance.\n    - {name: finance, from: table, table: {name: teams, by: team}, labels: [cost-center]}\n"
        .replace('\n', "\r\n");
    fs::write(&path, &before).unwrap();
    let into = ["--into", path.to_str().unwrap()];

    import(&into, "Team,Cost Center,Owner\ncheckout,CC-1,Ann Lee\nsearch,CC 2,\n")
        .exits(2)
        .says(":3: in the column cost-center, \"CC 2\" is copied by rule \"finance\"");
    assert_eq!(fs::read_to_string(&path).unwrap(), before);

    let sheet = "Team,Cost Center,Unit\ncheckout,0042,retail\nsearch,CC-2,\n";
    import(&into, sheet).exits(0).says("1 rows added, 1 changed, 1 removed (old)");
    let after = fs::read_to_string(&path).unwrap();
    assert_eq!(
        yaml(&after)["settings"]["tables"]["teams"],
        yaml("{checkout: {cost-center: '0042'}, search: {cost-center: CC-2}}")
    );
    assert_eq!(yaml(&after)["settings"]["rules"], yaml(&before)["settings"]["rules"]);
    for comment in ["# Ours.\r\n", "# Ann's.\r\n", "# Finance.\r\n"] {
        assert!(after.contains(comment), "{after}");
    }
    import(&into, sheet).exits(0).says("0 rows added, 0 changed, 0 removed");
}

#[test]
fn into_finds_the_table_in_a_layer_and_makes_one_where_the_rules_wait_for_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("values.yaml");
    let rules = "rules: [{name: a, from: table, table: {name: teams, by: team}, labels: [unit]}]";
    for (file, pointer) in [
        (read("docs/examples/layers/organisation.yaml"), "/layers/organisation/tables/teams"),
        (rules.to_owned(), "/tables/teams"),
        (format!("settings:\n  {rules}\n"), "/settings/tables/teams"),
    ] {
        fs::write(&path, file).unwrap();
        import(&["--into", path.to_str().unwrap()], "Team,Unit,Cost Center\na,x,y\n").exits(0);
        let table = yaml(&fs::read_to_string(&path).unwrap()).pointer(pointer).unwrap().clone();
        assert!(table["a"]["unit"] == "x" || table["a"]["cost-center"] == "y", "{table}");
    }
}

/// Imports a sheet into a copy of the governed recipe, and returns the copy's table as well.
fn into_the_recipe(sheet: &[u8]) -> (Ran, Value) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, read("docs/recipes/governed-cost-centers.yaml")).unwrap();
    let ran = import(&["--into", file.path().to_str().unwrap()], sheet);
    (ran, yaml(&fs::read_to_string(&file).unwrap())["tables"]["teams"].take())
}

#[test]
fn next_months_sheet_gives_the_same_table_however_finance_has_laid_it_out() {
    let expected = yaml("search: {cost-center: CC-7, unit: web, group: devs}");
    for sheet in [
        &b"TEAM,Cost Centre,Unit,Group\nsearch,CC-7,web,devs\n"[..],
        b"Group,CostCenter,Team,unit\ndevs,CC-7,search,web\n",
        b"Manager,Squad,cost_center,Unit,Group\nAnn,search,CC-7,web,devs\n",
        b"Budget,Next year,Draft,Final\nTeam,Cost Center,Unit,Group\nsearch,CC-7,web,devs\n",
        b"Team;Cost Center;Unit;Group;B\xfcro\nsearch;CC-7;web;devs;K\xf6ln\nGrand total;;;;9\n",
        b"Note,Team,Cost Center,Unit,Group\nit\xc2\x92s,search,CC-7,web,devs\nTotal,,,,\n",
    ] {
        let (ran, table) = into_the_recipe(sheet);
        ran.exits(0);
        assert_eq!(table, expected, "{}", sheet.escape_ascii());
    }
    let (_, table) =
        into_the_recipe(b"Team,Cost Center,Unit,Group\na,b,c,\"CN=x,DC=y; CN=z,DC=y\"\n");
    assert_eq!(table["a"]["group"], yaml("['CN=x,DC=y', 'CN=z,DC=y']"));
}

#[test]
fn a_sheet_that_would_cost_a_rule_its_column_writes_nothing() {
    let before = yaml(&read("docs/recipes/governed-cost-centers.yaml"))["tables"]["teams"].take();
    for (sheet, message) in [
        ("Team,Kostenstelle,Unit\nsearch,CC-7,web\n", "pass --column 'HEADING=cost-center'"),
        ("Team,Cost Center,Unit\nsearch,,web\n", "a rule copies cost-center"),
        ("Manager,Cost Center,Unit\nAnn,CC-7,web\n", "pass --key"),
    ] {
        let (ran, table) = into_the_recipe(sheet.as_bytes());
        ran.exits(2).says(message);
        assert_eq!(table, before);
    }
}

#[test]
fn the_recipes_table_is_that_of_the_example_sheet() {
    let imported = import(&[], read("docs/examples/teams.csv")).exits(0);
    assert_eq!(
        yaml(&imported.stdout)["tables"],
        yaml(&read("docs/recipes/governed-cost-centers.yaml"))["tables"]
    );
}

/// Writes an archive with these files.
fn pack(path: &Path, files: &[(&str, String)]) {
    let mut archive = zip::ZipWriter::new(fs::File::create(path).unwrap());
    let stored =
        zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (name, text) in files {
        archive.start_file(*name, stored).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap();
}

/// Each sheet is a name, and rows with `|` between their cells.
type Sheets<'a> = &'a [(&'a str, &'a str)];

fn save_as_xlsx(path: &Path, sheets: Sheets<'_>) {
    let mut listed = String::new();
    let mut relations = String::new();
    let mut files = Vec::new();
    for (index, (name, rows)) in sheets.iter().enumerate() {
        listed += &format!(r#"<sheet name="{name}" sheetId="{index}" r:id="s{index}"/>"#);
        relations += &format!(
            r#"<Relationship Id="s{index}" Type="{OFFICE}/worksheet" Target="worksheets/{index}.xml"/>"#
        );
        let cell = |text: &str| match text.parse::<u32>() {
            Ok(number) if !text.starts_with('0') => format!("<c><v>{number}</v></c>"),
            _ => format!(r#"<c t="inlineStr"><is><t>{text}</t></is></c>"#),
        };
        let row =
            |line: &str| format!("<row>{}</row>", line.split('|').map(cell).collect::<String>());
        let data: String = rows.lines().map(row).collect();
        files.push((
            format!("xl/worksheets/{index}.xml"),
            format!("<worksheet><sheetData>{data}</sheetData></worksheet>"),
        ));
    }
    let mut files: Vec<_> =
        files.iter().map(|(name, text)| (name.as_str(), text.clone())).collect();
    let root = format!(
        r#"<Relationship Id="w" Type="{OFFICE}/officeDocument" Target="xl/workbook.xml"/>"#
    );
    files.push(("_rels/.rels", format!("<Relationships>{root}</Relationships>")));
    files.push((
        "xl/workbook.xml",
        format!(r#"<workbook xmlns:r="{OFFICE}"><sheets>{listed}</sheets></workbook>"#),
    ));
    files.push((
        "xl/_rels/workbook.xml.rels",
        format!("<Relationships>{relations}</Relationships>"),
    ));
    pack(path, &files);
}

const OFFICE: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

fn save_as_ods(path: &Path, sheets: Sheets<'_>) {
    let cell = |text: &str| {
        format!(
            r#"<table:table-cell office:value-type="string"><text:p>{text}</text:p></table:table-cell>"#
        )
    };
    let row = |line: &str| {
        format!(
            "<table:table-row>{}</table:table-row>",
            line.split('|').map(cell).collect::<String>()
        )
    };
    let table = |(name, rows): &(&str, &str)| {
        format!(
            r#"<table:table table:name="{name}">{}</table:table>"#,
            rows.lines().map(row).collect::<String>()
        )
    };
    let content: String = sheets.iter().map(table).collect();
    pack(
        path,
        &[
            ("mimetype", "application/vnd.oasis.opendocument.spreadsheet".to_owned()),
            ("META-INF/manifest.xml", "<manifest:manifest/>".to_owned()),
            ("content.xml", format!("<office:spreadsheet>{content}</office:spreadsheet>")),
        ],
    );
}

#[test]
fn a_workbook_gives_the_same_table_and_names_its_sheets_where_it_has_several() {
    let teams = ("Teams", "Budget\n\nTeam|Cost Center|Unit\ncheckout|0042|retail\nsearch|CC-2|");
    let folder = tempfile::tempdir().unwrap();
    for (name, save) in [("a.xlsx", save_as_xlsx as fn(&Path, Sheets<'_>)), ("a.ods", save_as_ods)]
    {
        let path = folder.path().join(name);
        let import = |flags: &str| {
            run(command(&format!("kubectl-propagate import --name teams {flags}")).arg(&path), "")
        };
        save(&path, &[teams]);
        assert_eq!(yaml(&import("").exits(0).stdout), yaml(TEAMS), "{name}");

        save(&path, &[("Old", "Team|Unit\nerp|7"), teams]);
        import("").exits(2).says("pass --sheet with one of Old, Teams");
        import("--sheet New").exits(2).says("Its sheets are: Old, Teams");
        assert_eq!(yaml(&import("--sheet teams").exits(0).stdout), yaml(TEAMS), "{name}");
        assert_eq!(
            yaml(&import("--sheet Old").exits(0).stdout),
            yaml("tables: {teams: {erp: {unit: '7'}}}")
        );

        fs::write(&path, "Team,Unit\n").unwrap();
        import("").exits(2).says("cannot be read as a workbook");
    }
}
