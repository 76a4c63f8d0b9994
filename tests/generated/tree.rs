//! A generated program, as the rules that made it. Shrinking works on this form.

use crate::grammar::Word;

pub const MAIN_FILE: &str = "script.cat";

#[derive(Clone)]
pub struct Tree {
    /// Empty for plain text.
    pub rule: Word,
    pub text: String,
    pub children: Vec<Tree>,
}

impl Tree {
    /// The outermost statements that may raise.
    pub const RAISING_RULES: [Word; 9] =
        ["step", "trial", "start", "report", "probe_trial", "hooked_step", "module_step", "race", "upset_loop"];
    /// What a handler of [`Tree::catch_errors`] prints before the error.
    pub const CAUGHT: &str = "-- caught";

    pub fn text(text: impl Into<String>) -> Tree {
        Tree { rule: "", text: text.into(), children: Vec::new() }
    }

    pub fn of(rule: Word, children: Vec<Tree>) -> Tree {
        Tree { rule, text: String::new(), children }
    }

    /// The length of its text, near enough.
    pub fn size(&self) -> usize {
        self.text.len() + self.children.iter().map(Tree::size).sum::<usize>()
    }

    /// Catches what its outermost statements raise, so that the programs after it get to run.
    pub fn catch_errors(&mut self) {
        if Tree::RAISING_RULES.contains(&self.rule) {
            self.children.insert(0, Tree::text("try {;"));
            self.children.push(Tree::text(format!(
                ";}} except {{;error: Exception => {{ print(\"{}\", error) }};}}",
                Tree::CAUGHT
            )));
        } else {
            self.children.iter_mut().for_each(Tree::catch_errors);
        }
    }

    /// The text of all its files: see [`files`].
    pub fn source(&self) -> String {
        let mut flat = String::new();
        self.flatten(&mut flat);
        let (mut source, mut depth) = (String::new(), 0_usize);
        for line in flat.split(';').map(str::trim).filter(|line| !line.is_empty()) {
            depth = depth.saturating_sub(line.starts_with('}').into());
            source.extend(["    ".repeat(depth).as_str(), line, "\n"]);
            depth += usize::from(line.ends_with('{'));
        }
        source
    }

    fn flatten(&self, flat: &mut String) {
        flat.push_str(&self.text);
        self.children.iter().for_each(|child| child.flatten(flat));
    }
}

/// Splits a source into names and texts: the main script, then each part between `# file: NAME` and `# end of file`.
pub fn files(source: &str) -> Vec<(&str, String)> {
    let (mut files, mut current) = (vec![(MAIN_FILE, String::new())], 0);
    for line in source.lines() {
        if let Some(name) = line.strip_prefix("# file: ") {
            current = files.len();
            files.push((name, String::new()));
        } else if line == "# end of file" {
            current = 0;
        } else {
            files[current].1.extend([line, "\n"]);
        }
    }
    files
}
