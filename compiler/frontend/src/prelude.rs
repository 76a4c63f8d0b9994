//! [`Prelude`]: a module that the command line imports.

use std::str::FromStr;

use crate::search::Spec;

/// A module imported ahead of the main file. Parses from `MODULE`, `MODULE:ALIAS` or `MODULE:!`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Prelude {
    pub spec: String,
    /// The global that gets the namespace. Without one, the import is wild.
    pub name: Option<String>,
}

impl FromStr for Prelude {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let last_segment = || text.rsplit_once('.').map_or(text, |(_, last)| last);
        let (spec, name) = text.split_once(':').unwrap_or_else(|| (text, last_segment()));
        Spec::parse(spec).map_err(|error| error.message)?;
        if name.is_empty() {
            return Err(format!("nothing follows the colon; write `{spec}:ALIAS` or `{spec}:!`"));
        }
        Ok(Self { spec: spec.to_owned(), name: (name != "!").then(|| name.to_owned()) })
    }
}
