//! `ocpcheck explain`: the rules' texts, which also make docs/rules.md.

use crate::report::first_sentence;
use ocpcheck::Code;

const WIDTH: usize = 100;

#[derive(clap::Args)]
pub struct Explain {
    /// Such as E115, in any letter case
    #[arg(value_parser = code)]
    code: Option<Code>,
    /// Print docs/rules.md
    #[arg(long, hide = true, conflicts_with = "code")]
    markdown: bool,
}

impl Explain {
    pub fn text(self) -> String {
        if self.markdown { markdown() } else { self.code.map_or_else(list, rule) }
    }
}

fn code(text: &str) -> Result<Code, String> {
    text.trim().parse().map_err(|error| format!("{error}; `ocpcheck explain` lists them all"))
}

fn scope(code: Code) -> String {
    let flag = match code {
        _ if code.is_strict() => ", under --strict",
        _ if code.is_pedantic() => ", under --pedantic",
        _ => "",
    };
    format!("{}, since OCP {}{flag}", code.level(), code.since())
}

fn list() -> String {
    let row = |&code: &Code| {
        let head = format!("{code}  {:7}  {}  ", code.level(), code.since());
        let indent = " ".repeat(head.len());
        textwrap::fill(
            first_sentence(code),
            textwrap::Options::new(WIDTH).initial_indent(&head).subsequent_indent(&indent),
        ) + "\n"
    };
    Code::ALL.iter().map(row).collect::<String>()
        + "\nX001 to X006 need --strict, the other X warnings --pedantic. `ocpcheck explain CODE` gives examples.\n"
}

fn rule(code: Code) -> String {
    let [summary, mend] =
        [code.summary(), &format!("To mend it: {}", code.mend())].map(|text| textwrap::fill(text, WIDTH));
    let mut page = format!("{code} ({})\n\n{summary}\n\n{mend}\n", scope(code));
    for (title, example) in [("Failing", code.failing_example()), ("Fixed", code.fixed_example())] {
        page.extend(example.map(|example| format!("\n{title} example:\n\n{}", textwrap::indent(&example, "    "))));
    }
    page
}

/// The two examples as one, with the lines that differ marked.
fn diff(failing: &str, fixed: &str) -> String {
    let (failing, fixed): (Vec<_>, Vec<_>) = (failing.lines().collect(), fixed.lines().collect());
    let head = failing.iter().zip(&fixed).take_while(|(a, b)| a == b).count();
    let tail = failing[head..].iter().rev().zip(fixed[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let parts = [
        (' ', &failing[..head]),
        ('-', &failing[head..failing.len() - tail]),
        ('+', &fixed[head..fixed.len() - tail]),
        (' ', &fixed[fixed.len() - tail..]),
    ];
    parts.iter().flat_map(|(mark, lines)| lines.iter().map(move |line| format!("{mark}{line}\n"))).collect()
}

fn markdown() -> String {
    let mut page = String::from(
        "# Rules\n\n\
         <!-- Made from crates/ocpcheck/src/rules by `ocpcheck explain --markdown`. Edit the rule, not this page. -->\n\n\
         `ocpcheck explain CODE` prints the same texts. A rule applies from its version on. In each example the lines\n\
         marked `-` break the rule, and those marked `+` mend it.\n\n\
         | code | level | since | rule |\n| --- | --- | --- | --- |\n",
    );
    for &code in Code::ALL {
        let anchor = code.as_str().to_lowercase();
        page += &format!("| [{code}](#{anchor}) | {} | {} | {} |\n", code.level(), code.since(), first_sentence(code));
    }
    for &code in Code::ALL {
        let [summary, mend] = [code.summary(), code.mend()].map(|text| textwrap::fill(text, WIDTH));
        page += &format!("\n## {code}\n\n*{}*\n\n{summary}\n\n{mend}\n", scope(code));
        let examples = code.failing_example().zip(code.fixed_example());
        page.extend(examples.map(|(failing, fixed)| format!("\n```diff\n{}```\n", diff(&failing, &fixed))));
    }
    page
}
