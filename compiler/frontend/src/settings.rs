//! The settings of a module, and the layers that change them: pragmas, the environment and flags.

use std::str::FromStr;

use catnipc_abi::suggest::did_you_mean;

/// The effective settings of one module.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Settings {
    /// From 0 to [`Settings::MAX_LEVEL`].
    pub optimize: u8,
    pub tco: bool,
    pub jit: bool,
    pub cache: bool,
    pub debug: bool,
    pub nd_mode: NdMode,
    /// 0 for one per CPU.
    pub nd_workers: u32,
    /// 0 for automatic.
    pub nd_batch_size: u32,
    pub nd_memoize: bool,
    /// Ask [`Settings::warns`].
    pub warnings: Choices<bool>,
    /// The functions promised to be pure, by name.
    pub pure: Choices<bool>,
    /// The inlining hints, by the name of the function.
    pub inline: Choices<Inline>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NdMode {
    Sequential,
    Thread,
    Process,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Inline {
    Auto,
    Always,
    Never,
}

/// A setting that holds for all names, but for those that have their own.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Choices<T> {
    general: T,
    named: std::collections::BTreeMap<String, T>,
}

impl<T: Copy> Choices<T> {
    fn new(general: T) -> Self {
        Self { general, named: Default::default() }
    }

    pub fn get(&self, name: &str) -> T {
        self.named.get(name).copied().unwrap_or(self.general)
    }

    /// Sets it for all names, those that had their own included.
    pub(crate) fn reset(&mut self, value: T) {
        *self = Self::new(value);
    }

    pub fn set(&mut self, name: Option<&str>, value: T) {
        match name {
            Some(name) => drop(self.named.insert(name.to_owned(), value)),
            None => self.general = value,
        }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            optimize: 2,
            tco: true,
            jit: false,
            cache: true,
            debug: false,
            nd_mode: NdMode::Sequential,
            nd_workers: 0,
            nd_batch_size: 0,
            nd_memoize: false,
            warnings: Choices::new(true),
            pure: Choices::new(false),
            inline: Choices::new(Inline::Auto),
        }
    }
}

impl Settings {
    pub const MAX_LEVEL: u8 = 3;

    /// Whether the warning with that code is to be shown.
    pub fn warns(&self, code: &str) -> bool {
        self.warnings.get(code)
    }
}

impl NdMode {
    pub const ALL: [Self; 3] = [Self::Sequential, Self::Thread, Self::Process];

    pub fn name(self) -> &'static str {
        match self {
            Self::Sequential => "sequential",
            Self::Thread => "thread",
            Self::Process => "process",
        }
    }

    /// Accepts any letter case.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|mode| mode.name().eq_ignore_ascii_case(name))
    }
}

/// Declares [`Overrides`] from the fields of [`Settings`] that a command line can set.
macro_rules! overrides {
    ($($field:ident: $type:ty,)*) => {
        /// Settings that outrank pragmas. Parses from a list such as `level:3,tco:off,jit`.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct Overrides {
            $(pub $field: Option<$type>,)*
        }

        impl Overrides {
            /// Both sets; where they disagree, `stronger` wins.
            #[must_use]
            pub fn merge(self, stronger: Self) -> Self {
                Self { $($field: stronger.$field.or(self.$field),)* }
            }

            pub fn apply(&self, settings: &mut Settings) {
                $(settings.$field = self.$field.unwrap_or(settings.$field);)*
            }
        }
    };
}

overrides! {
    optimize: u8,
    tco: bool,
    jit: bool,
    cache: bool,
    debug: bool,
    nd_mode: NdMode,
    nd_workers: u32,
    nd_batch_size: u32,
    nd_memoize: bool,
}

const OPTIONS: [&str; 10] =
    ["level", "tco", "jit", "cache", "debug", "nd_mode", "nd_workers", "nd_batch_size", "nd_memoize", "memory"];

const LEVEL_NAMES: [&str; Settings::MAX_LEVEL as usize + 1] = ["none", "low", "medium", "high"];

impl FromStr for Overrides {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let mut overrides = Self::default();
        for item in list.to_ascii_lowercase().split(',').map(str::trim).filter(|item| !item.is_empty()) {
            match item.split_once([':', '=']) {
                Some((name, value)) => overrides.set(name.trim(), Some(value.trim()))?,
                None if item.parse::<i64>().is_ok() || LEVEL_NAMES.contains(&item) => {
                    overrides.set("level", Some(item))?
                }
                None => overrides.set(item, None)?,
            }
        }
        Ok(overrides)
    }
}

impl Overrides {
    fn set(&mut self, name: &str, value: Option<&str>) -> Result<(), String> {
        let expected = |what: &str| match value {
            Some(value) => format!("`{name}` takes {what}, not `{value}`"),
            None => format!("`{name}` needs a value after a colon: {what}"),
        };
        let switch = || match value {
            None | Some("on" | "true" | "yes" | "1") => Ok(true),
            Some("off" | "false" | "no" | "0") => Ok(false),
            Some(_) => Err(expected("on or off")),
        };
        let count = || value.and_then(|value| value.parse::<u32>().ok()).ok_or_else(|| expected("a whole number"));
        match name {
            "level" | "optimize" => {
                let level = value.and_then(parse_level).ok_or_else(|| expected("0 to 3, none, low, medium or high"))?;
                self.optimize = Some(level);
            }
            "tco" => self.tco = Some(switch()?),
            "jit" => self.jit = Some(switch()?),
            "cache" => self.cache = Some(switch()?),
            "debug" => self.debug = Some(switch()?),
            "nd_mode" => {
                let mode = value.and_then(NdMode::named).ok_or_else(|| expected("sequential, thread or process"))?;
                self.nd_mode = Some(mode);
            }
            "nd_workers" => self.nd_workers = Some(count()?),
            "nd_batch_size" => self.nd_batch_size = Some(count()?),
            "nd_memoize" => self.nd_memoize = Some(switch()?),
            // The interpreter's limit on its own memory. Accepted, so that one `CATNIP_OPTIMIZE` serves both.
            "memory" => drop(count()?),
            _ => {
                let hint = did_you_mean(name, OPTIONS).unwrap_or_else(|| format!("use one of {}", OPTIONS.join(", ")));
                return Err(format!("unknown setting `{name}`; {hint}"));
            }
        }
        Ok(())
    }
}

fn parse_level(text: &str) -> Option<u8> {
    let named = LEVEL_NAMES.iter().position(|&name| name == text).map(|level| level as u8);
    named.or_else(|| text.parse().ok()).filter(|&level| level <= Settings::MAX_LEVEL)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(list: &str) -> Overrides {
        list.parse().unwrap()
    }

    #[test]
    fn a_level_has_several_spellings() {
        for list in ["3", "high", "level:3", "LEVEL:High", " level = 3 ,", "0,3"] {
            assert_eq!(parse(list), Overrides { optimize: Some(3), ..Overrides::default() }, "{list}");
        }
    }

    #[test]
    fn the_stronger_layer_wins_and_the_rest_is_kept() {
        let mut settings = Settings { debug: true, ..Settings::default() };
        parse("tco:off,jit,nd_workers:8").merge(parse("nd_mode:thread,nd_workers:2")).apply(&mut settings);
        let expected = Settings {
            debug: true,
            tco: false,
            jit: true,
            nd_mode: NdMode::Thread,
            nd_workers: 2,
            ..Settings::default()
        };
        assert_eq!(settings, expected);
    }

    #[test]
    fn mistakes_are_explained() {
        let error = |list: &str| list.parse::<Overrides>().unwrap_err();
        assert_eq!(error("4"), "`level` takes 0 to 3, none, low, medium or high, not `4`");
        assert_eq!(error("tco:maybe"), "`tco` takes on or off, not `maybe`");
        assert_eq!(error("nd_workers"), "`nd_workers` needs a value after a colon: a whole number");
        assert_eq!(error("levl:2"), "unknown setting `levl`; did you mean `level`?");
    }
}
