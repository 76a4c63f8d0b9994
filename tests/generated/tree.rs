//! A generated program, as the rules that made it. Shrinking works on this form.

use crate::grammar::Word;

#[derive(Clone)]
pub struct Tree {
    /// Empty for plain text.
    pub rule: Word,
    pub text: String,
    pub children: Vec<Tree>,
}

impl Tree {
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
        if ["step", "trial", "start", "report"].contains(&self.rule) {
            self.children.insert(0, Tree::text("try {;"));
            self.children.push(Tree::text(";} except {;error: Exception => { print(error) };}"));
        } else {
            self.children.iter_mut().for_each(Tree::catch_errors);
        }
    }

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
